from collections.abc import Iterator

from emotk.cli._command import utt2spk_option
from emotk.steps import supervision
from emotk.steps.inputs import as_frames
from emotk.steps.warp_statistics import WarpStats, speaker_of
from emotk.tables.entry import Entry, Table

__all__ = ["WarpStats", "utt2spk_option", "with_speakers"]


def with_speakers(table: Table, utt2spk: str | None) -> Iterator[tuple[Entry, str]]:
    return ((e, speaker_of(e, table)) for e in as_frames(supervision.with_speakers(table, utt2spk)))
