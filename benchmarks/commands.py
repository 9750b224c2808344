"""Time and peak memory of every command, beside the cost of just reading its input.

Usage: python benchmarks/commands.py DATA_FOLDER [--tables sizes forms audio] [--sizes small 3h ...]
"""

import argparse
import os
import re
import shlex
from functools import partial
from pathlib import Path

import inputs
from harness import PEERS, Cost, run

from emotk.cli import command_names

ROOT = Path(__file__).resolve().parents[1]
SIZES = {
    "small": (partial(inputs.write_clips, hours=60 / 3600), 1),
    "3h": (partial(inputs.write_clips, hours=3), 1),
    "3h, two cores": (partial(inputs.write_clips, hours=3), 2),
    "30h, two cores": (partial(inputs.write_clips, hours=30), 2),
    "0.5 s": (
        partial(
            inputs.write_segments, form="wav", spans=[(n / 2, n / 2 + 0.5) for n in range(21_600)]
        ),
        1,
    ),
}

# Each line runs in the folder of one size, and may use what the lines above it wrote.
COMMANDS = {
    "*soundfile reads the audio*": f"{PEERS} read_audio data",
    "validate-data": "validate-data data",
    "extract-feats, mfcc": "extract-feats data mfcc.h5",
    "extract-feats, mfcc-low": "extract-feats --type mfcc-low data low.h5",
    "extract-feats, pitch": "extract-feats --type pitch data pitch.h5",
    "extract-feats, prosody": "extract-feats --type prosody data prosody.h5",
    "extract-feats, voice": "extract-feats --type voice data voice.h5",
    "prepare-data": "prepare-data auto data copy",
    "split-data, five folds": "split-data --folds 5 --by utterance data folds",
    "*h5py reads the MFCCs*": f"{PEERS} read_archive mfcc.h5",
    "show-info": "show-info mfcc.h5",
    "copy-table": "copy-table mfcc.h5 out.h5",
    "select-frames": "select-frames pitch.h5 mfcc.h5 out.h5",
    "compute-warp-stats": "compute-warp-stats mfcc.h5 stats.h5",
    "warp-feats, by speaker": "warp-feats mfcc.h5 out.h5",
    "warp-feats, by window": "warp-feats --by window mfcc.h5 out.h5",
    "train-ubm, one pass": "train-ubm --num-iters 1 mfcc.h5 ubm.h5",
    "acc-gmm-stats": "acc-gmm-stats --utt2label data/utt2label ubm.h5 mfcc.h5 sums.h5",
    "update-ubm": "update-ubm ubm.h5 sums.h5 ubm2.h5",
    "update-map": "update-map ubm.h5 sums.h5 model.h5",
    "map-adapt": "map-adapt ubm.h5 mfcc.h5 data/utt2label model.h5",
    "score, adapted GMMs": "score model.h5 mfcc.h5 scores.tsv",
    "score-held-out": "score-held-out ubm.h5 mfcc.h5 data/utt2label held.tsv",
    "train-gmm, prosody": "train-gmm prosody.h5 data/utt2label gmms.h5",
    "score, those GMMs by frame": "score --per-frame gmms.h5 prosody.h5 frames.h5",
    "pool-feats, statistics": "pool-feats mfcc.h5 vectors.h5",
    "pool-feats, supervectors": "pool-feats --ubm ../ubm64.h5 mfcc.h5 super.h5",
    "train-linear": "train-linear --held-out-scores linear.tsv vectors.h5 data/utt2label linear.h5",
    "score, linear": "score linear.h5 vectors.h5 scored.tsv",
    "train-ngram": "train-ngram data/text data/utt2label ngrams.h5",
    "convert-ngram": "convert-ngram ngrams.h5 arpa",
    "score, n-grams": "score ngrams.h5 data/text scored.tsv",
    "train-text": "train-text data/text data/utt2label words.h5",
    "fuse --train": "fuse --train data/utt2label linear.tsv fuser.h5",
    "fuse --apply": "fuse --apply fuser.h5 linear.tsv fused.tsv",
    "evaluate": "evaluate --in-sample --json result.json fused.tsv data/utt2label",
    "evaluate, by frame": "evaluate --in-sample frames.h5 data/utt2label",
    "tabulate-results": "tabulate-results A=result.json",
    "write-report": "write-report A=result.json report.html",
    "plot-speakers": "plot-speakers prosody.h5 speakers.png",
    "pack-model": "pack-model linear.h5 fuser.h5 packed.h5",
    "train-linear --target": "train-linear --target rating vectors.h5 data rated.h5",
    "augment-data, two copies": "augment-data --copies 2 data augmented",
}

# These run on TIMIT, which has true transcripts and phones, or take no corpus.
OTHERS = {
    "align-phones, forced": "align-phones data phones.ctm",
    "align-phones, free": "align-phones --ignore-text data free.ctm",
    "align-phones, import": "align-phones --labels phones.ctm data out.ctm",
    "train-gmm --per-phone": "train-gmm --per-phone --phones phones.ctm prosody.h5 data/utt2label gmms.h5",
    "score --phones": "score --per-frame --phones phones.ctm gmms.h5 prosody.h5 frames.h5",
    "evaluate --phones": "evaluate --in-sample --phones phones.ctm --json result.json frames.h5 data/utt2label",
    "plot-phones": "plot-phones A=result.json phones.png",
    "make-demo": "rm -rf demo; make-demo isl demo",
    "copy-recipe": "rm -rf recipe; copy-recipe custom recipe",
    "fetch-corpus, from a local file": 'rm -rf fetched; fetch-corpus "file://$PWD/data.zip" fetched',
    "run-jobs, 100 empty jobs": "run-jobs JOB=1:100 log/JOB.log true",
    "run-step, up to date": "run-step extract-feats --type prosody data prosody.h5",
}

# These run on TIMIT too, with the model of the `emodb` recipe.
LABELLING = {
    "score": "score ../classic/model.h5 data out.tsv",
    "predict": "predict ../classic/model.h5 data > out.tsv",
    "predict --summary": "predict --summary summary.csv ../classic/model.h5 data > out.tsv",
    "adapt-model": "adapt-model --class-priors equal ../classic/model.h5 data adapted.h5",
    "extract-feats, mfcc": "extract-feats data out.h5",
    "augment-data, then mfcc of all three": "augment-data data augmented; extract-feats augmented out.h5",
}

FORMS = {
    "HDF5": ("out.h5", "out.h5"),
    "HDF5 and scp": ("out.scp", "out.scp"),
    "ark": ("out.ark", "out.ark"),
    "ark and scp": ("ark,scp:out.ark,ark.scp", "ark.scp"),
    "HTK": ("htk:htk", "htk:htk"),
    "emotk's pipe": ("- > out.pipe", "- < out.pipe"),
    "Kaldi's pipe": ("ark:- > out.ark", "ark:- < out.ark"),
    "Kaldi's text": ("ark,t:out.txt", "ark:out.txt"),
}
AUDIO = {
    "*soundfile reads it*": f"{PEERS} read_audio data",
    "mfcc": "extract-feats data out.h5",
    "pitch": "extract-feats --type pitch data out.h5",
}


def unmeasured() -> set[str]:
    lines = " ".join([*COMMANDS.values(), *OTHERS.values(), *LABELLING.values()])
    return set(command_names()) - set(re.split(r"[\s;]+", lines))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---|" + "--:|" * (len(names) - 1))


def print_costs(name: str, costs: list[Cost]) -> None:
    most = max(each.megabytes for each in costs)
    print_row(name, *(f"{each.seconds:.1f}" for each in costs), f"{most:.0f}")


def _afresh(folder: str, line: str, cores: int) -> Cost:
    """Removing an earlier output of gigabytes is no part of the job."""
    if line.endswith(".h5") and not line.startswith("show-info") and "read_archive" not in line:
        Path(folder, line.split()[-1]).unlink(missing_ok=True)
    return run(f"cd {folder}; {line}", cores)


def time_sizes(data: Path, sizes: list[str], only: str) -> None:
    folders = {size: size.partition(",")[0].replace(" ", "") for size in sizes}
    for size, folder in folders.items():
        SIZES[size][0](data, Path(folder, "data"))
    print_header("Command", *sizes, "MB")
    for name, line in COMMANDS.items():
        if re.search(only, name):
            run(f"cd {next(iter(folders.values()))}; {line}", 1)  # to compile what it needs
            print_costs(name, [_afresh(f, line, SIZES[s][1]) for s, f in folders.items()])


def time_others(data: Path) -> None:
    inputs.write_timit(data, Path("timit/data"), "wav", 16000, copies=2)
    run(f"cd timit; {OTHERS['run-step, up to date']}; python -m zipfile -c data.zip data", 1)
    run("cd timit; head -2 data/wav.scp | align-phones - - >/dev/null", 1)  # to compile
    print_header("Command", "One core", "Two cores", "MB")
    for name, line in OTHERS.items():
        print_costs(name, [run(f"cd timit; {line}", cores) for cores in (1, 2)])


def time_forms(data: Path) -> None:
    inputs.write_clips(data, Path("forms/data"), 3)
    run("cd forms; run-step extract-feats data mfcc.h5", 1)
    print_header("Form", "Write", "Read", "MB")
    for name, (target, source) in FORMS.items():
        lines = f"copy-table mfcc.h5 {target}", f"show-info {source}"
        print_costs(name, [run(f"cd forms; {line}", 1) for line in lines])


def time_audio(data: Path) -> None:
    print_header("Audio", *AUDIO, "MB")
    for form in ("wav", "flac", "mp3"):
        for rate in (8000, 16000, 48000):
            inputs.write_timit(data, Path(f"{form}{rate}/data"), form, rate, copies=11)
            costs = [run(f"cd {form}{rate}; {line}", 1) for line in AUDIO.values()]
            print_costs(f"{form.upper()}, {rate // 1000} kHz", costs)


def time_labelling(data: Path) -> None:
    corpus = shlex.quote(str(data / "emodb"))
    run(f"'{ROOT}'/recipes/emodb/run.sh --corpus {corpus} --folds none --exp classic", 2)
    inputs.write_timit(data, Path("sentences/data"), "wav", 16000, copies=2)
    inputs.write_segments(
        data, Path("halves/data"), "wav", [(n / 2, n / 2 + 0.5) for n in range(1320)]
    )
    print_header("Command", "One core", "Two cores", "0.5 s", "MB")
    for name, line in LABELLING.items():
        places = ("sentences", 1), ("sentences", 2), ("halves", 1)
        print_costs(name, [_afresh(folder, line, cores) for folder, cores in places])


def time_large_corpus(data: Path) -> None:
    if not Path("large/corpus.csv").exists():
        inputs.write_large_corpus(data, Path("large"), 30)
    run("rm -rf recipe", 1)
    line = f"'{ROOT}'/recipes/custom/run.sh --corpus large/corpus.csv --folds 3 --exp recipe"
    print_header("Recipe", "Two cores", "Run again", "MB")
    print_costs("custom, 30 hours in three folds", [run(line, 2), run(line, 2)])


def main() -> None:
    tables = ["sizes", "others", "labelling", "forms", "audio"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("exp/commands"))
    parser.add_argument("--tables", nargs="+", choices=[*tables, "large"], default=tables)
    parser.add_argument(
        "--sizes", nargs="+", choices=SIZES, default=[s for s in SIZES if "30h" not in s]
    )
    parser.add_argument("--only", default="", help="rerun the rows of sizes that match this")
    options = parser.parse_args()
    if missing := unmeasured():
        parser.error(f"no line times {', '.join(sorted(missing))}")
    data = options.data.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    inputs.write_clips(data, Path("for-ubm"), 0.1)
    run("extract-feats for-ubm - | train-ubm --num-gauss 64 - ubm64.h5", 1)
    timers = {
        "sizes": partial(time_sizes, sizes=options.sizes, only=options.only),
        "others": time_others,
        "forms": time_forms,
        "audio": time_audio,
        "labelling": time_labelling,
        "large": time_large_corpus,
    }
    for table in options.tables:
        timers[table](data)


if __name__ == "__main__":
    main()
