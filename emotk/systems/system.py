"""A model and all the steps before it, ready to score single utterances under any priors."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import cast

from emotk.arrays import Floats
from emotk.audio.clips import Clip
from emotk.errors import EmotkError
from emotk.steps.classifiers.fuser import Fuser
from emotk.steps.classifiers.linear import Linear
from emotk.steps.step import Step
from emotk.systems.graph import Enrolment, Graph, Outputs, require_no_phones
from emotk.systems.on_audio import AudioGraph
from emotk.systems.packing import read_system
from emotk.tables.node import Node


class System:
    """Threads may share it."""

    def __init__(self, output: Node, loaded: Iterable[Step] = ()) -> None:
        self.graph = graph = AudioGraph(output, loaded=loaded)
        require_no_phones(graph.steps.values())
        self.output = output
        self.classes, self.is_ratings = output.lineage.classes, output.lineage.is_ratings
        self.needs_speakers = graph.needs_speakers
        self.rate = max(each.rate for each in graph.front_ends)
        self.top_frequency = max(each.top_frequency for each in graph.front_ends)
        self.detects_novelty = any(
            isinstance(each, Linear) and each.novelty for each in graph.steps.values()
        )
        last = graph.steps[graph.output]
        fuser = last if isinstance(last, Fuser) else None
        self.gives_probabilities = bool(fuser and fuser.gives_probabilities)
        self.calm, self.cutoffs = (fuser.calm, fuser.cutoffs) if fuser else (None, {})
        self.analysed_nodes: Collection[int] = graph.before_speakers(
            [graph.output] if fuser else []
        )
        self._under_priors = cache(self._graph_under_priors)

    @staticmethod
    def load(path: str) -> "System":
        return System(read_system(path).output)

    def analyse(self, clip: Clip) -> Outputs:
        """All that can be computed of an utterance without its speaker's norm or the priors."""
        return self.graph.analyse(clip, self.analysed_nodes)

    def enrol(self, utterances: Sequence[Outputs]) -> Enrolment:
        return self.graph.enrol(lambda: utterances)

    def _graph_under_priors(self, priors: str | None) -> Graph:
        if not priors:
            return self.graph
        if self.output.kind != Fuser.kind:
            raise EmotkError(
                f"{self.output.name} gives no probabilities to set priors of. "
                "Calibrate it with fuse --train, then run pack-model."
            )
        fuser = replace(self.output, options={"class-priors": priors})
        return Graph(fuser, loaded=self.graph.steps.values())

    def priors(self, given: str | None = None) -> tuple[float, ...]:
        """Those that `score` gives probabilities for; empty if it gives none."""
        if not self.gives_probabilities:
            return ()
        return tuple(
            cast(Fuser, self._under_priors(given).steps[self.graph.output]).priors.tolist()
        )

    def score(
        self, analysed: Outputs, enrolment: Enrolment | None = None, priors: str | None = None
    ) -> tuple[Floats, list[str]]:
        """A score for each of `classes`, and any reasons to doubt them."""
        if self.needs_speakers and not enrolment:
            raise EmotkError("the model is speaker-normalised, so it needs enrolment audio.")
        graph = self._under_priors(priors)
        result = graph.evaluate([analysed], graph.outputs, enrolment)[0][graph.output]
        return result.values, list(result.notes)
