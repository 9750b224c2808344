"""Time emotk beside its peers, as whole processes on the same real speech.

Usage: python benchmarks/speed.py DATA_FOLDER [--hours 3] [--runs 3] [--cores 1 2] [--only JOB...]
Kaldi is taken from --kaldi or PATH, or installed from conda-forge with micromamba. run.sh installs
the Python peers.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from harness import PEERS, Cost, median, run
from inputs import CLASSES, write_clips
from kaldi import MFCC, SCORING, find_kaldi, write_for_kaldi
from same_job import check_same_job

from emotk.data.directory import read_audio_list
from emotk.steps.ubm import ubm_of, unpack
from emotk.tables.model_file import read_model

HERE = Path(__file__).resolve().parent
PASSES = 10
LONG_MINUTES = 5
SLOW_SHARE = 30
"""Slow peers get one file in so many, and their time past start-up is scaled."""


@dataclass(frozen=True)
class Peer:
    name: str
    line: str
    """Run once for each core, with $part naming its share of the input."""
    then: str = "true"
    times: float = 1
    """How many such runs make the job."""
    start_up: str = ""
    """The part of a run that the whole job would pay only once."""


@dataclass(frozen=True)
class Job:
    name: str
    ours: str
    peers: list[Peer]


YIN = Peer("librosa.yin", f"{PEERS} librosa_yin $part.wav.scp")
JOBS = [
    Job(
        "mfcc",
        "extract-feats data out.h5",
        [
            Peer("Kaldi", f"{MFCC} ark:out$part.ark"),
            Peer("librosa", f"{PEERS} librosa_mfcc $part.wav.scp"),
        ],
    ),
    Job("yin", "extract-feats --type f0 --tracker yin data out.h5", [YIN]),
    Job(
        "em",
        f"train-ubm --num-iters {PASSES} feats.h5 out.h5",
        [
            # Each of Kaldi's passes is its own set of processes, so one is timed.
            Peer(
                "Kaldi",
                "gmm-global-acc-stats ubm.dubm scp:$part.scp out$part.acc",
                "gmm-global-est ubm.dubm 'gmm-global-sum-accs - out*.acc |' out.dubm",
                times=PASSES,
            ),
            Peer(
                "scikit-learn",
                f"{PEERS} sklearn_em slow.h5",
                times=SLOW_SHARE,
                start_up="python -c 'import h5py, sklearn.mixture'",
            ),
        ],
    ),
    Job(
        "scoring",
        "score model.h5 feats.h5 out.tsv",
        [Peer("Kaldi", SCORING.format("scp:$part.scp"))],
    ),
    Job(
        "audio-to-scores",
        "extract-feats data - | score model.h5 - out.tsv",
        [Peer("Kaldi", f"{MFCC} ark:out$part.ark; " + SCORING.format("ark:out$part.ark"))],
    ),
    Job(
        "labelling",
        "predict classic/model.h5 data > out.tsv",
        [
            Peer(
                "openSMILE, features alone",
                f"awk 'NR % {SLOW_SHARE} == 0' $part.wav.scp > out$part; {PEERS} opensmile_features out$part",
                times=SLOW_SHARE,
                start_up=f"{PEERS} opensmile_features none",
            )
        ],
    ),
    Job(
        "long-recording",
        "predict classic/model.h5 long.wav > out.tsv",
        [Peer("openSMILE, features alone", f"{PEERS} opensmile_features long.scp")],
    ),
]


def prepare(data: Path, cores: int) -> None:
    """Give both sides the same features and the same models."""
    run(
        "run-step extract-feats data feats.h5; run-step copy-table feats.h5 ark,scp:feats.ark,feats.scp;"
        f"run-step train-ubm --num-iters {PASSES} feats.h5 ubm.h5; run-step map-adapt ubm.h5 feats.h5 data/utt2label model.h5;"
        f"awk 'NR % {SLOW_SHARE} == 0' feats.scp > slow.scp; copy-table slow.scp slow.h5",
        cores,
    )
    run(
        f"awk 'NR % {SLOW_SHARE} == 0' data/wav.scp > slow.wav.scp; head -1 data/wav.scp > one.wav.scp; : > none",
        1,
    )
    clips = (soundfile.read(each.audio)[0] for each in read_audio_list("data")[:200])
    soundfile.write("long.wav", np.concatenate(list(clips))[: LONG_MINUTES * 60 * 16000], 16000)
    Path("long.scp").write_text("long long.wav\n")
    recipe = f"'{HERE.parent}/recipes/emodb/run.sh' --corpus '{data}/emodb'"
    run(f"{recipe} --folds none --exp classic", cores)
    model = read_model("model.h5")
    write_for_kaldi(ubm_of(model), "ubm")
    for number, gmm in enumerate(unpack(model, "class", CLASSES)):
        write_for_kaldi(gmm, str(number))


def scaled(cost: Cost, side: Peer, cores: int) -> Cost:
    once = run(side.start_up, cores).seconds if side.start_up else 0.0
    return Cost(once + (cost.seconds - once) * side.times, cost.megabytes)


def time_peer(peer: Peer, cores: int) -> Cost:
    if "$part" not in peer.line:
        cost = run(peer.line, cores)
    else:
        shards = "".join(f"(part={part}; {peer.line}) & jobs+=($!); " for part in range(cores))
        cost = run(
            f'jobs=(); {shards} for job in "${{jobs[@]}}"; do wait "$job"; done; {peer.then}',
            cores,
            threads=1,
        )
    return scaled(cost, peer, cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("exp/speed"))
    parser.add_argument("--kaldi", type=Path)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", nargs="+", choices=[job.name for job in JOBS])
    options = parser.parse_args()
    data, kaldi = options.data.resolve(), options.kaldi and options.kaldi.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    find_kaldi(kaldi)
    write_clips(data, Path("data"), options.hours)
    prepare(data, max(options.cores))
    check_same_job()
    print("\n| Job | Cores | emotk | Peers | Times the fastest peer |\n|---|--:|--:|---|--:|")
    for cores in options.cores:
        for source, ending in (("data/wav.scp", "wav.scp"), ("feats.scp", "scp")):
            run(f"split -n l/{cores} -d -a 1 --additional-suffix .{ending} {source} ''", 1)
        for job in (each for each in JOBS if each.name in (options.only or [each.name])):
            costs: dict[str, list[Cost]] = {}
            # Sides take turns, so that a slow spell of the machine falls on both.
            for _ in range(options.runs):
                run("rm -f out*", 1)
                costs.setdefault("", []).append(run(job.ours, cores))
                for peer in job.peers:
                    costs.setdefault(peer.name, []).append(time_peer(peer, cores))
            ours = median(costs.pop(""))
            peers = {name: median(each).seconds for name, each in costs.items()}
            listed = "; ".join(f"{name} {seconds:.2f} s" for name, seconds in peers.items())
            ratio = min(peers.values()) / ours.seconds
            print(
                f"| {job.name} | {cores} | {ours.seconds:.2f} s | {listed} | {ratio:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
