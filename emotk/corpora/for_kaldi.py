"""A data directory as Kaldi's validate_data_dir.sh wants it, with audio that Kaldi can read."""

from pathlib import Path

import numpy as np
import soundfile

from emotk import files
from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.data.directory import DataDir, Utterance, audio_of_path, listed_speakers
from emotk.errors import EmotkError
from emotk.tables.text.names import escape_key

AUDIO_FOLDER = "kaldi-audio"
_CHECKED_COLUMNS = ("lang", "dur", "num_frames", "warp")
"""Kaldi requires these to be complete, if they are there."""


def _keys_in_speaker_order(data: DataDir) -> dict[str, str]:
    """Kaldi needs one order by key and by speaker. Keys that lack it get their speaker in front."""
    speakers = listed_speakers(data.utterances)
    # `!` sorts before all else, for speakers such as Ann and Ann-Marie.
    for form in ("{key}", "{speaker}-{key}", "{speaker}!{key}"):
        keys = {key: form.format(key=key, speaker=speaker) for key, speaker in speakers.items()}
        order = [speakers[key] for key in sorted(keys, key=keys.__getitem__)]
        if order == sorted(order) and len(set(keys.values())) == len(keys):
            return keys
    raise EmotkError("Kaldi cannot sort speakers whose names hold `!`. Rename them.")


def _is_plain_wav(utterance: Utterance) -> bool:
    if utterance.start or utterance.end or utterance.channel or utterance.perturbation:
        return False
    try:
        found = soundfile.info(utterance.audio)
    except soundfile.LibsndfileError:
        return False
    return (found.format, found.subtype, found.channels) == ("WAV", "PCM_16", 1)


def _write_wav(clip: Clip, path: Path) -> None:
    with soundfile.SoundFile(path, "w", clip.source_rate, 1, "PCM_16") as out:
        for block in clip.blocks(clip.source_rate):
            out.write(np.rint(block * 32768).clip(-32768, 32767).astype(np.int16))


def for_kaldi(data: DataDir, folder: Path) -> DataDir:
    """Each utterance becomes a whole file of 16-bit mono WAV, written under `folder` if need be."""
    keys = _keys_in_speaker_order(data)
    converted = [each for each in data.utterances if not _is_plain_wav(each)]
    names = {each.key: f"{escape_key(keys[each.key])}.wav" for each in converted}
    if converted:
        converted.sort(key=lambda each: (each.audio, each.start))
        with files.publish_folder(folder / AUDIO_FOLDER) as aside:
            list(map_clips(lambda each, clip: _write_wav(clip, aside / names[each.key]), converted))
    paths = {key: audio_of_path(folder / AUDIO_FOLDER / name) for key, name in names.items()}
    utterances = [
        Utterance(keys[each.key], paths.get(each.key, each.audio), speaker=each.speaker)
        for each in data.utterances
    ]
    columns = {
        name: {keys[key]: keys.get(v, v) if name == "uniq" else v for key, v in column.items()}
        for name, column in data.columns.items()
        if name not in _CHECKED_COLUMNS or len(column) == len(keys)
    }
    if any(new != old for old, new in keys.items()):
        columns["old_key"] = {new: old for old, new in keys.items()}
    return DataDir(utterances, columns)
