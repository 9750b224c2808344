"""Running a graph on audio. extract-feats, score, predict and Python all take this one path."""

from collections.abc import Collection, Iterable, Sequence

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.data.directory import Utterance
from emotk.steps.front_ends.audio_step import AudioStep
from emotk.steps.step import Step
from emotk.systems.graph import Graph, Outputs, require_audio_inputs
from emotk.tables.entry import NO_VALUES, Entry, Table
from emotk.tables.node import AUDIO, Node


class AudioGraph(Graph):
    """A graph whose only input is audio."""

    def __init__(self, *outputs: Node, loaded: Iterable[Step] = ()) -> None:
        for each in outputs:
            require_audio_inputs(each)
        super().__init__(*outputs, loaded=loaded)
        self.front_ends = [each for each in self.steps.values() if isinstance(each, AudioStep)]
        if not self.front_ends:
            raise outputs[-1].damaged()
        self.forks = all(each.forks for each in self.front_ends)

    def analyse(
        self, clip: Clip, wanted: Collection[int], key: str = "the audio", speaker: str = ""
    ) -> Outputs:
        """Compute the nodes `wanted` for one utterance."""
        if len(self.front_ends) > 1:
            clip.keep_samples()
        audio = Entry(key, NO_VALUES, speaker, audio=clip)
        return self.evaluate([{self.numbers[AUDIO]: audio}], wanted)[0]


def run(model: Node, utterances: Sequence[Utterance], name: str, threads: int) -> Table:
    """The model's output for each utterance, as a table called `name`."""
    graph = AudioGraph(model)
    wanted = graph.before_speakers()

    def analyse(utterance: Utterance, clip: Clip) -> Outputs:
        return graph.analyse(clip, wanted, utterance.key, utterance.speaker)

    analysed = map_clips(analyse, utterances, threads=threads, forks=graph.forks)
    made_by = None if model.lineage.classes else model
    return Table(name, graph.lineage({}), graph.finish(analysed), made_by)
