"""Running a graph of steps on a list of audio, for score."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.data.directory import Utterance
from emotk.data.speakers import read_speakers
from emotk.errors import EmotkError, some
from emotk.predict.sources import utterances_in
from emotk.systems.assembly import Node
from emotk.systems.system import Analysis, System
from emotk.tables.entry import Table
from emotk.tables.text.lists import check_key


def run_on_audio(
    nodes: Sequence[Node],
    sources: Sequence[str],
    keys: Collection[str] | None,
    utt2spk: str | None,
    threads: int,
) -> Table:
    name = " ".join(sources)
    utterances = [each for each in utterances_in(sources) if keys is None or each.key in keys]
    listed = {each.key for each in utterances}
    if missing := set(keys or ()) - listed:
        raise EmotkError(f"{name} has no audio for {some(missing)}.")
    if len(listed) < len(utterances):
        raise EmotkError(f"{name} name some utterances twice. Score each list by itself.")
    for key in listed:
        check_key(key, name)
    speakers, system = read_speakers(utt2spk) if utt2spk else {}, System(nodes)

    def analyse(utterance: Utterance, clip: Clip) -> Analysis:
        features = system.extract(clip.blocks(clip.source_rate), clip.source_rate)
        key, speaker = utterance.key, speakers.get(utterance.key, utterance.speaker)
        return system.advance(
            {
                at: replace(entry, key=key, speaker=speaker, fingerprint=clip.fingerprint)
                for at, entry in features.items()
            }
        )

    analyses = map_clips(analyse, utterances, threads=threads, forks=system.forks)
    return Table(name, system.output_lineage(), system.graph.finish(analyses))
