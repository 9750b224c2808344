"""A model and all the steps before it, ready to run on audio."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.front_end import FrontEnd
from emotk.features.samples import resampled
from emotk.features.types import front_end_of
from emotk.steps.classifiers.fuser import Fuser
from emotk.systems.assembly import FRONT_END, Node, require_audio_inputs
from emotk.systems.graph import Enrolment, Graph, Row
from emotk.systems.packing import read_system
from emotk.tables.entry import Entry
from emotk.tables.lineage import Lineage

Analysis = Row
"""All that can be computed of an utterance before its speaker's norm and the priors are known."""


class System:
    """Threads may share it."""

    def __init__(self, nodes: Sequence[Node], like: "System | None" = None) -> None:
        """`like` has the same front ends, which saves loading an encoder again."""
        require_audio_inputs(nodes)
        self.front_ends: dict[int, FrontEnd] = {
            at: like.front_ends[at] if like else front_end_of(node.file.lineage.steps[0].settings)
            for at, node in enumerate(nodes)
            if node.file.kind == FRONT_END
        }
        self.graph = Graph(nodes, self.front_ends)
        self.classes = nodes[-1].file.lineage.classes
        self.is_ratings = nodes[-1].file.lineage.is_ratings
        self.needs_speakers = self.graph.needs_speakers
        self.forks = all(each.forks for each in self.front_ends.values())
        self.top_frequency = max(each.top_frequency for each in self.front_ends.values())
        last = self.graph.operators.get(self.graph.output)
        self.gives_probabilities = isinstance(last, Fuser) and last.gives_probabilities
        self.calm = last.calm if isinstance(last, Fuser) else None
        self.cutoffs = last.cutoffs if isinstance(last, Fuser) else {}
        self.detects_novelty = any(each.detects_novelty for each in self.graph.operators.values())
        self._ready = self.graph.ready_before(
            [self.graph.output] if isinstance(last, Fuser) else []
        )
        self._fuser_for = cache(self._make_fuser)

    @staticmethod
    def load(path: str) -> "System":
        return System(read_system(path).nodes)

    def output_lineage(self) -> Lineage:
        nodes, output = self.graph.nodes, self.graph.output
        if output in self.front_ends:
            return nodes[output].file.lineage
        return self.graph.operators[output].output_lineage(nodes[output].file.inputs)

    def extract(self, blocks: Iterable[Floats], rate: int) -> Row:
        """The front ends' features of one utterance. Only a lone front end can stream it."""
        rates = [front_end.rate for front_end in self.front_ends.values()]
        if len(rates) > 1:
            held = list(blocks)
            signals = {each: list(resampled(held, rate, each)) for each in set(rates)}
        row = {}
        for at, front_end in self.front_ends.items():
            signal = signals[front_end.rate] if len(rates) > 1 else resampled(blocks, rate, *rates)
            features = front_end.extract(signal)
            row[at] = Entry("the audio", features.values, frames=features.frames)
        return row

    def advance(self, features: Row, wanted: Collection[int] = ()) -> Analysis:
        """Go on from `extract`, to the nodes `wanted` or else as far as the speaker allows."""
        return self.graph.evaluate([features], wanted or self._ready)[0]

    def analyse(self, samples: Floats, rate: int) -> Analysis:
        """Take one utterance of float32 mono samples."""
        return self.advance(self.extract([samples], rate))

    def enrol(self, analyses: Sequence[Analysis]) -> Enrolment:
        return self.graph.enrol(lambda: analyses)

    def _make_fuser(self, priors: str) -> Fuser:
        file = self.graph.nodes[-1].file
        if not isinstance(self.graph.operators[self.graph.output], Fuser):
            raise EmotkError(
                f"{file.name} gives no probabilities to set priors of. "
                "Calibrate it with fuse --train, then run pack-model."
            )
        return Fuser(replace(file, options={"class-priors": priors}))

    def priors(self, given: str | None = None) -> tuple[float, ...]:
        """Those that `score` gives probabilities for; empty if it gives none."""
        if not self.gives_probabilities:
            return ()
        return tuple(self._fuser_for(given or "").priors.tolist())

    def score(
        self, analysis: Analysis, enrolment: Enrolment | None = None, priors: str | None = None
    ) -> tuple[Floats, list[str]]:
        """A score for each of `classes`, and any reasons to doubt them."""
        if self.needs_speakers and not enrolment:
            raise EmotkError("the model is speaker-normalised, so it needs enrolment audio.")
        wanted = self.graph.nodes[-1].sources if priors else [self.graph.output]
        fuser = self._fuser_for(priors) if priors else None
        results = list(self.graph.evaluate([analysis], wanted, enrolment)[0].values())
        (result,) = fuser.run([results]) if fuser else results
        return result.values, list(result.notes)
