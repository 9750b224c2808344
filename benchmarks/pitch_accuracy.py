"""Accuracy of the pitch trackers beside Praat. Usage: pitch_accuracy.py DATA_FOLDER

DATA_FOLDER holds emodb, ravdess, emospeech and timit, each with a corpus.tsv. The trackers'
constants were chosen on `--part tuning`: other seeds, and the other half of the speakers.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
import soxr
from scipy import signal

from emotk.features.pitch import F0, F0Settings

RATE = 16000
HOP = 160
TRACKERS = ("praat", "yin", "amdf")
CORPORA = ("emodb", "ravdess", "emospeech", "timit")
# Pitch range in Hz, formant scale, and the share of a period for which the glottis is open.
VOICES = {
    "man": (65, 180, 1.0, 0.6),
    "woman": (140, 340, 1.17, 0.7),
    "child": (220, 600, 1.35, 0.7),
    "shout": (280, 900, 1.25, 0.4),
}
VOWELS = np.array(
    [(730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480), (570, 840, 2410)]
)
CONDITIONS = ("clean", "20 dB", "10 dB", "5 dB", "0 dB", "telephone", "room")
TIMIT_VOWELS = {"iy", "ih", "eh", "ey", "ae", "aa", "aw", "ay", "ah", "ao", "oy", "ow", "uh", "uw"}
TIMIT_VOICELESS = {"s", "sh", "f", "th", "ch", "p", "t", "k", "pcl", "tcl", "kcl", "pau", "h#"}


def unit(samples):
    return samples / samples.std()


def band(samples, low, high, order=2):
    return signal.sosfilt(signal.butter(order, (low, high), "band", fs=RATE, output="sos"), samples)


def glottal_source(rng, hertz, open_share):
    """The derivative of a glottal pulse train with jitter, shimmer and breath noise."""
    oversampling = 4
    fine = np.repeat(hertz, oversampling) / (RATE * oversampling)
    cycle = np.cumsum(fine).astype(int)
    phase = np.cumsum(fine * rng.normal(1, rng.uniform(0.003, 0.02), cycle[-1] + 1)[cycle])
    shimmer = rng.normal(1, 0.06, int(phase[-1]) + 1)[phase.astype(int)]
    opening = np.minimum(phase % 1 / (open_share * rng.uniform(0.8, 1.2)), 1)
    flow = signal.resample_poly(shimmer * opening**2 * (1 - opening), 1, oversampling)
    breath = unit(flow * rng.normal(size=len(flow)))
    return unit(np.gradient(flow)) + rng.uniform(0.02, 0.15) * breath


def syllable(rng, voice):
    """A vowel whose pitch and formants glide, and its pitch at each sample."""
    low, high, scale, open_share = VOICES[voice]
    count = int(rng.uniform(0.08, 0.45) * RATE)
    turns = rng.uniform(np.log(low), np.log(high)) + rng.normal(0, 0.6 * count / RATE, 3).cumsum()
    turns = turns.clip(np.log(low), np.log(high))
    hertz = np.exp(np.interp(np.linspace(0, 2, count), range(3), turns))
    samples = glottal_source(rng, hertz, open_share)
    for begin, end in zip(*VOWELS[rng.choice(len(VOWELS), 2)] * scale, strict=True):
        state = np.zeros(2)
        for first in range(0, count, 40):
            centre = begin + (end - begin) * first / count
            radius = np.exp(-np.pi * (70 + 0.04 * centre) / RATE)
            poles = [1, -2 * radius * np.cos(2 * np.pi * centre / RATE), radius**2]
            piece = slice(first, first + 40)
            samples[piece], state = signal.lfilter([sum(poles)], poles, samples[piece], zi=state)
    envelope = signal.windows.tukey(count, 0.03 * RATE / count)
    gain = 10 ** (np.linspace(*rng.uniform(-15, 0, 2), count) / 20)
    return unit(samples) * envelope * gain, hertz


def consonant(rng):
    """A pause, a fricative or aspiration."""
    noise = rng.normal(size=int(rng.uniform(0.05, 0.25) * RATE))
    low, high, gain = [(100, 7000, 0), (2500, 7000, 0.2), (500, 2500, 0.06)][rng.integers(3)]
    return gain * unit(band(noise, low, high)) * signal.windows.tukey(len(noise), 0.3)


def known_speech(rng, voice, condition, syllables=12):
    """Source-filter speech, and its true pitch (0 unvoiced) at the middle of each 10 ms."""
    pieces = []
    for _ in range(syllables):
        gap = consonant(rng)
        pieces += [(gap, np.zeros(len(gap))), syllable(rng, voice)]
    pieces.append((np.zeros(RATE // 5), np.zeros(RATE // 5)))
    samples, hertz = map(np.concatenate, zip(*pieces, strict=True))
    samples = degrade(rng, samples, condition)
    return 0.5 * samples / np.abs(samples).max(), hertz[HOP // 2 :: HOP][: len(samples) // HOP]


def degrade(rng, samples, condition):
    if condition == "telephone":
        samples = band(samples, 300, 3400, order=6)
    if condition == "room":  # 0.3 s of reverberation, 6 dB under the direct sound
        tail = rng.normal(size=4800) * np.logspace(0, -3, 4800)
        samples = samples + 0.5 * signal.fftconvolve(samples, tail / np.linalg.norm(tail))[:-4799]
    noise = rng.normal(size=len(samples))
    if rng.random() < 0.5:  # Otherwise white
        noise = band(noise, 50, 500, order=1)
    snr = float(condition.split()[0]) if condition.endswith("dB") else 45
    return unit(samples) + unit(noise) * 10 ** (-snr / 20)


def track(tracker, samples):
    """Hz at the middle of each 10 ms. Praat has its standard settings and our default range."""
    count = len(samples) // HOP
    if tracker != "praat":
        front_end = F0(F0Settings(tracker=tracker))
        resampled = soxr.resample(samples.astype(np.float32), RATE, front_end.rate)
        return front_end.extract([resampled]).values[:count, 0]
    # Praat centres its frames in the sound: at this length they fall on ours.
    margin = 8
    sound = parselmouth.Sound(np.pad(samples[: count * HOP], margin, "edge"), RATE)
    pitch = sound.to_pitch_ac(0.01, F0Settings.min_pitch, pitch_ceiling=F0Settings.max_pitch)
    position = (pitch.xs() * RATE - margin) / HOP - 0.5
    assert np.allclose(position, position.round(), atol=0.01), "Praat's frames are not ours"
    hertz = np.zeros(count)
    hertz[position.round().astype(int)] = pitch.selected_array["frequency"]
    return hertz


def errors(hertz, reference):
    """Percent: frames with a voicing or gross error; gross errors where both are voiced."""
    both = (hertz > 0) & (reference > 0)
    gross = both & (np.abs(hertz - reference) > 0.2 * reference)
    voicing = (hertz > 0) != (reference > 0)
    return 100 * np.mean(voicing | gross), 100 * gross.sum() / both.sum()


def jumps(hertz):
    """Steps of over half an octave in 1,000 pairs of voiced neighbours."""
    pairs = (hertz[1:] > 0) & (hertz[:-1] > 0)
    return 1000 * np.mean(np.abs(np.log2(hertz[1:][pairs] / hertz[:-1][pairs])) > 0.5)


def known_set(part, voice, condition, count=10):
    seed = [part == "report", list(VOICES).index(voice), CONDITIONS.index(condition)]
    rng = np.random.default_rng(seed)
    return [known_speech(rng, voice, condition) for _ in range(count)]


def real_set(folder, part, most=300):
    """Up to `most` recordings, evenly spread over half of the speakers."""
    with (folder / "corpus.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    # Speakers alternate in pairs, because RAVDESS numbers its men odd and its women even.
    speakers = sorted({row["speaker"] for row in rows})
    chosen = {
        name for index, name in enumerate(speakers) if (index % 4 in (1, 2)) == (part == "report")
    }
    paths = [folder / row["path"] for row in rows if row["speaker"] in chosen]
    for index in np.unique(np.linspace(0, len(paths) - 1, most).astype(int)):
        samples, rate = soundfile.read(paths[index])
        yield paths[index], soxr.resample(samples, rate, RATE)


def timit_voicing(path, count):
    """1 inside vowels, 0 inside voiceless sounds and pauses, -1 elsewhere and at their edges."""
    voicing = np.full(count, -1)
    middles = np.arange(count) * HOP + HOP // 2
    for line in path.with_suffix(".phn").read_text().splitlines():
        begin, end, phone = line.split()
        if phone in TIMIT_VOWELS | TIMIT_VOICELESS:
            inside = (middles >= int(begin) + HOP) & (middles <= int(end) - HOP)
            voicing[inside] = phone in TIMIT_VOWELS
    return voicing


def track_all(recordings):
    return {name: np.concatenate([track(name, each) for each in recordings]) for name in TRACKERS}


def print_table(title, rows):
    print(f"\n{title}\n\n| | Praat | YIN | AMDF |\n|---|---|---|---|")
    for name, cells in rows.items():
        print("|", " | ".join([name, *cells]), "|")


def error_cells(tracks, reference):
    return ["{:.1f} ({:.2f})".format(*errors(tracks[name], reference)) for name in TRACKERS]


def report_known(part):
    groups = {name: [] for name in [*CONDITIONS, *VOICES, "all"]}
    for voice in VOICES:
        for condition in CONDITIONS:
            recordings, truths = zip(*known_set(part, voice, condition), strict=True)
            tracks = track_all(recordings) | {"truth": np.concatenate(truths)}
            for name in (voice, condition, "all"):
                groups[name].append(tracks)
    rows = {}
    for name, sets in groups.items():
        joined = {key: np.concatenate([each[key] for each in sets]) for key in sets[0]}
        rows[name] = error_cells(joined, joined["truth"])
    print_table("Generated voices: frame errors (gross errors), %", rows)


def report_real(folder, part):
    agreement, noisy, steps, voicing = {}, {}, {}, {}
    rng = np.random.default_rng(int(part == "report"))
    for corpus in CORPORA:
        paths, recordings = zip(*real_set(folder / corpus, part), strict=True)
        tracks = track_all(recordings)
        agreement[corpus] = error_cells(tracks, tracks["praat"])
        steps[corpus] = [f"{jumps(tracks[name]):.1f}" for name in TRACKERS]
        for condition in ("5 dB", "telephone") if corpus in ("emodb", "timit") else ():
            degraded = track_all([degrade(rng, each, condition) for each in recordings])
            noisy[f"{corpus}, {condition}"] = error_cells(degraded, tracks["praat"])
        if corpus == "timit":
            counts = [len(each) // HOP for each in recordings]
            truth = np.concatenate(list(map(timit_voicing, paths, counts)))
            for label, voiced in (("vowels called unvoiced", 1), ("voiceless called voiced", 0)):
                wrong = [(tracks[name] > 0)[truth == voiced] != voiced for name in TRACKERS]
                voicing[label] = [f"{100 * each.mean():.1f}" for each in wrong]
    print_table("Real speech: frames that differ from Praat (gross), %", agreement | noisy)
    print_table("Real speech: jumps in 1,000 voiced steps", steps)
    print_table("TIMIT: voicing against the phone labels, % of frames", voicing)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_folder", type=Path)
    parser.add_argument("--part", choices=("report", "tuning"), default="report")
    arguments = parser.parse_args()
    report_known(arguments.part)
    report_real(arguments.data_folder, arguments.part)
