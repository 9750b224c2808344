"""The examples in the commands' help, the README and the manual run, on a tiny generated corpus.

STAND_INS lists all that is changed in them. The README's recipes run to their end. In the manual's
`bash` blocks a recipe only reads its options; tests/recipes runs the recipes and the `sh` blocks.
"""

import os
import re
import shlex
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import soundfile
from helpers import ROOT, shell, voice, write, write_pairs

from emotk import cli

PAGES = [
    ROOT / "README.md",
    *sorted(set((ROOT / "docs").glob("*.md")) - {ROOT / "docs/commands.md"}),
]
# .ci/run has the installation and the README's first two commands; the benchmarks take too long.
NOT_RUN = re.compile(r"^(pip |(python )?benchmarks|tests/run.sh|recipes/isl/run.sh +#).*", re.M)
STAND_INS = {
    r"\[(--[^]]*)\]": r"\1",
    r"--system encoder": "--system encoder --encoder openai/whisper-tiny",
    r"https://\S+zip": "file://$PWD/corpus.zip",
    r"--backend slurm": "--backend local",
    r"JOB=1:\d+": "JOB=1:2",
    r"(arecord|ffmpeg) [^|]*\|": "cat call.wav |",
    r"~/corpora/": "",
}
PREPARATION = """
prepare-data table calls.csv data/all
prepare-data emodb emodb data/emodb
split-data --shards 2 data/all split
split-data --test-share 0.3 data/all sets
prepare-data auto sets/1/train data/train
prepare-data auto sets/1/test data/test
prepare-data auto sets/1/train data/dev
extract-feats data/all mfcc.h5
extract-feats --type prosody data/all prosody.h5
extract-feats --type voice data/all voice.h5
copy-table mfcc.h5 h5,scp:feats.h5,feats.scp
copy-table --keys split/1/utt2spk mfcc.h5 feats.1.h5
copy-table --keys split/2/utt2spk mfcc.h5 feats.2.h5
train-ubm --num-gauss 4 --keys data/train/utt2spk feats.h5 ubm.h5
train-ubm --num-gauss 4 --keys data/train/utt2spk feats.h5 ubm.0.h5
acc-gmm-stats --utt2label split/1/utt2label ubm.h5 feats.h5 stats.1.h5
acc-gmm-stats --utt2label split/2/utt2label ubm.h5 feats.h5 stats.2.h5
map-adapt ubm.h5 feats.h5 data/train/utt2label model.h5
score --keys data/test/utt2spk model.h5 feats.h5 scores.tsv
score --keys split/1/utt2spk model.h5 feats.h5 fold1/scores.tsv
score --keys split/2/utt2spk model.h5 feats.h5 fold2/scores.tsv
score model.h5 feats.h5 dev/mfcc.tsv
score model.h5 feats.h5 test/mfcc.tsv
compute-warp-stats feats.2.h5 warp.2.h5
compute-warp-stats prosody.h5 warp.h5
warp-feats prosody.h5 warped.h5
train-gmm --num-gauss 2 prosody.h5 data/train/utt2label gmms.h5
score gmms.h5 prosody.h5 dev/pitch.tsv
score gmms.h5 prosody.h5 test/pitch.tsv
score --per-frame --phones phones.ctm gmms.h5 prosody.h5 frames.h5
evaluate --phones phones.ctm --json plain.json frames.h5 data/test/utt2label
evaluate --json result.json scores.tsv data/test/utt2label
pool-feats voice.h5 statistics.h5
pool-feats --ubm ubm.h5 mfcc.h5 supervectors.h5
train-linear --held-out-scores held.tsv supervectors.h5 statistics.h5 data/train/utt2label linear.h5
fuse --train data/train/utt2label held.tsv fuser.h5
pack-model ubm.h5 linear.h5 fuser.h5 system.h5
train-ngram data/train/text data/train/utt2label ngrams.h5
"""
COPIES = {
    "result.json": ["cv.json", "mfcc.json", "pitch.json", "fused.json"],
    "plain.json": ["warped.json"],
    "call.wav": ["meeting.wav", "meeting.m4a"],
    "data/train/utt2label": ["utt2label"],
    "data/train/wav.scp": ["wav.scp"],
    "data/train/text": ["transcripts"],
}


def examples():
    for name in cli.command_names():
        text = cli.load_command(name).epilog.partition("Example:\n")[2]
        yield pytest.param("bash", text, False, id=name)
    for page in PAGES:
        for at, block in enumerate(
            re.findall(r"```(bash|python)\n(.*?)```", page.read_text(), re.S)
        ):
            if NOT_RUN.sub("", block[1]).strip():
                yield pytest.param(*block, page.name == "README.md", id=f"{page.name}-{at}")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A folder with a file for each name that the examples read."""
    folder, caller = tmp_path_factory.mktemp("workspace"), Path.cwd()
    os.chdir(folder)
    try:
        for name in ("calls", "more-calls", "emodb", "ravdess", "emospeech"):
            Path(name).mkdir()
        rows = ["path,speaker,label,Valence,text"]
        for number in range(16):
            high = number % 2
            soundfile.write(f"calls/u{number}.wav", voice(number, pitch=1 + high), 16000)
            labels = ["neutral,positive", "emphatic,negative"][high]
            rows.append(f"calls/u{number}.wav,s{number // 2},{labels},we can meet")
        write("calls.csv", "\n".join(rows))
        write_pairs("phones.ctm", {f"u{number}": "1 0 2 iy" for number in range(16)})
        write("emodb/lablaut/03a01Fa.lablaut", "#\n 0.1 -1 S\n 0.4 -1 .\n")
        for name in ("call.wav", "more-calls/a.wav", "emodb/03a01Fa.wav"):
            shutil.copy("calls/u0.wav", name)
        with zipfile.ZipFile("corpus.zip", "w") as archive:
            archive.write("call.wav")
        for name, *arguments in map(shlex.split, PREPARATION.strip().splitlines()):
            cli.invoke(name, arguments)
        for source, targets in COPIES.items():
            for target in targets:
                shutil.copy(source, target)
    finally:
        os.chdir(caller)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(("language", "text", "runs_recipes"), list(examples()))
def test_the_example_runs(emotk, workspace, language, text, runs_recipes):
    # Without this, an example would install the extra, under the other tests' feet.
    if re.search(r"\bstarter\b|--(system|type) encoder", text):
        pytest.importorskip("onnxruntime", reason="the encoder extra is not installed")
    if re.search(r"wav2vec2|hubert|wavlm", text, re.I):
        pytest.importorskip("torch", reason="the torch extra is not installed")
    if not runs_recipes:
        text = re.sub(r"(\S*recipes/\w+/run.sh)", r"\1 --stop-stage 0", text)
    shutil.copytree(workspace, ".", dirs_exist_ok=True)
    for name in ("recipes", "bin"):
        Path(name).symlink_to(ROOT / name)
    if re.search(r"(predict|adapt-model|load_model)\b", text):
        Path("exp/custom/.stamps").mkdir(parents=True)
        Path("exp/custom/jobs").mkdir()
        for name in ("model.h5", "exp/custom/model.h5"):
            shutil.copy("system.h5", name)
    if language == "python":
        done = shell(f"'{sys.executable}' {write('example.py', text)}")
    else:
        for pattern, replacement in STAND_INS.items():
            text = re.sub(pattern, replacement, text)
        done = shell(f"set -e; cmd=run-jobs\n{NOT_RUN.sub('', text)}")
    assert done.returncode == 0, done.stderr


def test_the_reference_is_that_of_todays_help():
    done = shell(f"'{sys.executable}' '{ROOT}/docs/write_commands.py'")
    assert done.stdout == (ROOT / "docs/commands.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
