"""Warnings of confounds and of speaker overlap, which recipes print above the result."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from emotk.data.directory import DataDir
from emotk.errors import counted, some
from emotk.splits.splitting import Split, class_labels
from emotk.splits.survey import ClipInfo
from emotk.tables.entry import SILENCE

_MIN_CONFOUNDING = 0.7
_SHUFFLES = 5
_BAND_LIMITS_HZ = (5000, 7000, 10_000)
"""Between telephone speech, low-rate codecs, 16 kHz recordings and full-band ones."""
_MIN_SHARE_DIFFERENCE, _MIN_CLIPS = 0.4, 3
_NOTABLE_SHARE = 0.1


def _labelled_speakers(data: DataDir) -> tuple[list[str], list[str]]:
    """The speaker and the class of each utterance that has both."""
    labels = class_labels(data)
    known = [each for each in data.utterances if each.speaker and each.key in labels]
    return [each.speaker for each in known], [labels[each.key] for each in known]


def _entropy_given(speakers: Sequence[str], labels: Iterable[str]) -> float:
    """n H(label | speaker) = -sum over s and l of n_sl log(n_sl / n_s)."""
    sizes, cells = Counter(speakers), Counter(zip(speakers, labels, strict=True))
    return float(sum(n * np.log(sizes[speaker] / n) for (speaker, _), n in cells.items()))


def label_explained_by_speaker(data: DataDir) -> float:
    """The share of the labels' entropy that knowing the speaker removes, beyond chance.

    Chance is measured on shuffled labels: a speaker with one clip has one label in any corpus.
    """
    speakers, labels = _labelled_speakers(data)
    random = np.random.default_rng(0)
    shuffles = (random.permutation(labels).tolist() for _ in range(_SHUFFLES))
    chance = sum(_entropy_given(speakers, each) for each in shuffles) / _SHUFFLES
    return 1 - _entropy_given(speakers, labels) / chance if chance else 0.0


def _about_bandwidth(data: DataDir, clips: Mapping[str, ClipInfo]) -> list[str]:
    labels = class_labels(data)
    keys = [key for key in labels if clips[key].fingerprint != SILENCE]
    classes = np.array([labels[key] for key in keys])
    edges = np.array([clips[key].band_edge for key in keys])
    gaps = []
    for name in set(classes.tolist()):
        inside, outside = edges[classes == name], edges[classes != name]
        for limit in _BAND_LIMITS_HZ if min(len(inside), len(outside)) >= _MIN_CLIPS else ():
            ours, theirs = np.mean(inside < limit), np.mean(outside < limit)
            gaps.append((-abs(ours - theirs), limit, -ours, name, theirs))
    if not gaps or -min(gaps)[0] < _MIN_SHARE_DIFFERENCE:
        return []
    _, limit, ours, name, theirs = min(gaps)
    return [
        f"The bandwidth follows the label: the audio ends below {limit / 1000:g} kHz in "
        f"{-ours:.0%} of the clips of {name}, and in {theirs:.0%} of the others. A model can score "
        "by hearing the channel."
    ]


def about_corpus(data: DataDir, clips: Mapping[str, ClipInfo]) -> list[str]:
    """Warn if the bandwidth or the speaker predicts the label."""
    found = _about_bandwidth(data, clips)
    if (share := label_explained_by_speaker(data)) >= _MIN_CONFOUNDING:
        found.append(
            f"Speakers nearly determine the label ({share:.0%} of its entropy). A model can score "
            "by telling voices apart, and speaker normalisation would erase the emotion."
        )
    return found


def about_speaker_norm(data: DataDir) -> list[str]:
    speakers, labels = _labelled_speakers(data)
    classes = Counter(speaker for speaker, _ in set(zip(speakers, labels, strict=True)))
    single = {speaker for speaker, count in classes.items() if count == 1}
    if not single or (share := np.mean([each in single for each in speakers])) < _NOTABLE_SHARE:
        return []
    return [
        f"Speaker normalisation erases the emotion of a speaker who has only one. That is so for "
        f"{counted(len(single), 'speaker')} ({some(single)}), with {share:.0%} of the utterances."
    ]


def about_speakers(data: DataDir, splits: Sequence[Split]) -> list[str]:
    """Warn if test speakers are, or may be, in training."""
    speaker = {each.key: each.speaker for each in data.utterances}
    shared: set[str] = set()
    for split in splits:
        shared |= {speaker[key] for key in split.test} & {speaker[key] for key in split.train}
    found = []
    if shared := shared - {""}:
        caution = (
            f"The result is speaker-dependent: training and test share "
            f"{counted(len(shared), 'speaker')} ({some(shared)})."
        )
        sessions = data.columns.get("session")
        if sessions and all(
            {sessions[key] for key in each.test}.isdisjoint(sessions[key] for key in each.train)
            for each in splits
        ):
            caution += " Each session is kept whole."
        found.append(caution)
    if unknown := sum(not name for name in speaker.values()):
        which = "" if unknown == len(speaker) else f" for {unknown:,} of the utterances"
        found.append(
            f"The speakers are not known{which}, so the same voices may be in training and test. "
            "The result may be optimistic."
        )
    return found
