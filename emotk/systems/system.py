"""A model and all the steps before it, ready to score single utterances under any priors."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from emotk.arrays import Floats
from emotk.audio.clips import Clip
from emotk.errors import EmotkError
from emotk.steps.classifiers.fuser import Fuser
from emotk.steps.classifiers.linear import Linear
from emotk.steps.step import Step
from emotk.systems.assembly import require_no_phones
from emotk.systems.graph import Enrolment, Outputs
from emotk.systems.on_audio import AudioGraph
from emotk.systems.packing import read_system
from emotk.tables.node import Node


class System:
    """Threads may share it."""

    def __init__(self, output: Node, loaded: Iterable[Step] = ()) -> None:
        self.graph = graph = AudioGraph(output, loaded=loaded)
        if any(each.needs_phones for each in graph.steps.values()):
            require_no_phones(output)
        self.output = output
        self.classes, self.is_ratings = output.lineage.classes, output.lineage.is_ratings
        self.needs_speakers = graph.needs_speakers
        self.rate = max(each.rate for each in graph.front_ends)
        self.top_frequency = max(each.top_frequency for each in graph.front_ends)
        self.detects_novelty = any(
            isinstance(each, Linear) and each.novelty for each in graph.steps.values()
        )
        last = graph.steps[graph.output]
        self._fuser = fuser = last if isinstance(last, Fuser) else None
        self.gives_probabilities = bool(fuser and fuser.gives_probabilities)
        self.calm, self.cutoffs = (fuser.calm, fuser.cutoffs) if fuser else (None, {})
        self.analysed_nodes: Collection[int] = graph.before_speakers(
            [graph.output] if fuser else []
        )
        self._fuser_for = cache(self._make_fuser)

    @staticmethod
    def load(path: str) -> "System":
        return System(read_system(path).output)

    def analyse(self, clip: Clip) -> Outputs:
        """All that can be computed of an utterance without its speaker's norm or the priors."""
        return self.graph.analyse(clip, self.analysed_nodes)

    def enrol(self, utterances: Sequence[Outputs]) -> Enrolment:
        return self.graph.enrol(lambda: utterances)

    def _make_fuser(self, priors: str) -> Fuser:
        if self._fuser is None:
            raise EmotkError(
                f"{self.output.name} gives no probabilities to set priors of. "
                "Calibrate it with fuse --train, then run pack-model."
            )
        return Fuser(replace(self.output, options={"class-priors": priors}))

    def priors(self, given: str | None = None) -> tuple[float, ...]:
        """Those that `score` gives probabilities for; empty if it gives none."""
        if not self.gives_probabilities:
            return ()
        return tuple(self._fuser_for(given or "").priors.tolist())

    def score(
        self, analysed: Outputs, enrolment: Enrolment | None = None, priors: str | None = None
    ) -> tuple[Floats, list[str]]:
        """A score for each of `classes`, and any reasons to doubt them."""
        if self.needs_speakers and not enrolment:
            raise EmotkError("the model is speaker-normalised, so it needs enrolment audio.")
        output = self.graph.output
        if priors:
            fuser, sources = self._fuser_for(priors), self.graph.sources[output]
            (scores,) = self.graph.evaluate([analysed], sources, enrolment)
            (result,) = fuser.run([[scores[each] for each in sources]])
        else:
            result = self.graph.evaluate([analysed], [output], enrolment)[0][output]
        return result.values, list(result.notes)
