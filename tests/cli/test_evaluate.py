import json
from pathlib import Path

import numpy as np
import pytest
from helpers import write, write_pairs
from sklearn import metrics

from emotk.evaluation.metrics import cohen_kappa

CLASSES = np.array(["emphatic", "negative", "neutral", "unused"])


@pytest.fixture
def trial(emotk):
    random = np.random.default_rng(0)
    truth = random.choice(3, 500, p=[0.02, 0.18, 0.8])
    scores = np.eye(4)[truth] + random.normal(size=(500, 4))
    rows = ["\t".join([f"u{at}", *map(str, row), "no"]) for at, row in enumerate(scores)]
    write("s.tsv", "\n".join(["\t".join(["utt", *CLASSES, "in_training"]), *rows]))
    write_pairs("labels", {f"u{at}": CLASSES[each] for at, each in enumerate(truth)})
    return CLASSES[truth], CLASSES[scores.argmax(axis=1)]


def report(emotk, *options, labels="labels"):
    return json.loads(emotk("evaluate", "--json", "-", *options, "s.tsv", labels).out)


def test_metrics_are_scikit_learns(emotk, trial):
    ours = report(emotk)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(*trial, labels=CLASSES[:3])
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(*trial))
    assert (ours["uar"], ours["macro_f1"]) == pytest.approx((recall.mean(), f1.mean()))
    assert ours["f1"] == pytest.approx(2 / (1 / precision.mean() + 1 / recall.mean()))
    assert ours["per_class"]["negative"]["precision"] == pytest.approx(precision[1])
    assert ours["confusion"] == metrics.confusion_matrix(*trial).tolist()
    assert "the test has no unused" in emotk("evaluate", "s.tsv", "labels").out
    assert cohen_kappa(*trial) == pytest.approx(metrics.cohen_kappa_score(*trial))


def test_baselines_are_those_of_the_papers_table_3(emotk):
    sets = {"train": (3865, 94, 171), "labels": (3259, 66, 164)}
    for name, counts in sets.items():
        write_pairs(name, enumerate(np.repeat(["a", "b", "c"], counts)))
    write("s.tsv", "utt\ta\tb\tc\n" + "".join(f"{key}\t1\t0\t0\n" for key in range(3489)))
    ours = report(emotk, "--priors", "train")
    for name, expected in {"equal": [0.33, 0.33, 0.33], "using": [0.88, 0.33, 0.33]}.items():
        assert [
            round(ours[f"random_{name}_priors"][k], 2) for k in ("accuracy", "uar", "f1")
        ] == expected


def test_merging_classes(emotk, trial):
    truth, decided = (
        np.where(np.isin(each, ["emphatic", "unused"]), "neutral", each) for each in trial
    )
    ours = report(emotk, "--merge", "neutral=emphatic,unused")
    assert ours["classes"] == ["negative", "neutral"]
    assert ours["uar"] == pytest.approx(metrics.balanced_accuracy_score(truth, decided))
    assert "take each class once" in emotk.fails(
        "evaluate", "--merge", "a=netural", "s.tsv", "labels"
    )


def test_a_label_with_no_score_is_never_passed_over(emotk):
    (
        write("s.tsv", "utt\ta\tb\nu\t1\t0\nv\t0\t1\nspare\t0\t1\n"),
        write("labels", "u a\nv b\nlost b\n"),
    )
    assert "no score for 1 labelled utterance: lost" in emotk.fails("evaluate", "s.tsv", "labels")
    wrong, ignored = report(emotk, "--missing", "wrong"), report(emotk, "--missing", "ignore")
    assert (wrong["uar"], ignored["uar"], ignored["unscored"], ignored["unlabelled"]) == (
        0.75,
        1,
        ["lost"],
        1,
    )
    assert "never learned: c" in emotk.fails("evaluate", "s.tsv", write("labels", "u a\nv c\n"))


@pytest.mark.parametrize(
    ("mark", "protocol"),
    [
        ("no", "speaker-independent"),
        ("unknown", "unknown"),
        ("speaker", "speaker-dependent"),
        ("utterance", "in-sample"),
    ],
)
def test_the_protocol_is_that_of_the_most_seen_row(emotk, mark, protocol):
    (
        write("s.tsv", f"utt\ta\tb\tin_training\nu\t1\t0\tno\nv\t0\t1\t{mark}\n"),
        write("labels", "u a\nv b\n"),
    )
    assert report(emotk, "--in-sample")["protocol"] == protocol


def test_labels_stay_text_in_markdown(emotk):
    write("s.tsv", "utt\t<script>\ta|b\nu\t1\t0\n"), write("labels", "u <script>\n")
    text = emotk("evaluate", "s.tsv", "labels").out
    assert text.count("<script>") == text.count("\\<script>") > 0
    assert "a\\|b" in text


def test_intervals_resample_speakers_and_comparisons_are_paired(emotk):
    # Half of the speakers are always right, so 2,000 utterances hold the evidence of only 20.
    def write_scores(name, right):
        rows = [f"u{n}\t{int(n % 2 != right(n))}\t{int(n % 2 == right(n))}\n" for n in range(2000)]
        write(name, "utt\ta\tb\n" + "".join(rows))

    (
        write_scores("s.tsv", lambda n: n // 100 % 2),
        write_scores("worse.tsv", lambda n: n // 100 % 2 and n % 100 >= 10),
    )
    write_pairs("labels", {f"u{n}": "ab"[n % 2] for n in range(2000)})
    write_pairs("utt2spk", {f"u{n}": n // 100 for n in range(2000)})
    assert report(emotk)["interval"]["uar"] == pytest.approx([0.478, 0.522], abs=0.003)
    ours = report(emotk, "--utt2spk", "utt2spk", "--against", "worse.tsv")
    assert ours["interval"]["uar"] == pytest.approx([0.3, 0.7], abs=0.051)
    assert ours["against"]["uar"] == pytest.approx(0.05)
    assert ours["against"]["interval"]["uar"] == pytest.approx([0.03, 0.07], abs=0.0051)


def test_log_loss_calibration_and_confident_errors(emotk):
    write("s.tsv", "utt\ta\t<b>\nu\t0.95\t0.05\nv\t0.95\t0.05\nw\t0.25\t0.75\nx\t0.75\t0.25\n")
    write("labels", "u a\nv <b>\nw <b>\nx <b>\n")
    ours = report(emotk, "--html", "page.html")
    assert ours["log_loss"] == pytest.approx(-np.log([0.95, 0.05, 0.75, 0.25]) @ [3, 1, 1, 1] / 6)
    assert ours["calibration_error"] == pytest.approx(4 / 6 * (0.95 - 0.75) + 2 / 6 * (0.75 - 0.5))
    assert [each["key"] for each in ours["errors"]] == ["v", "x"]
    assert "<td>v<td>&lt;b&gt;<td>a" in Path("page.html").read_text()


def test_other_tools_scores_keep_their_precision(emotk):
    write("s.tsv", "utt\ta\tb\nu\t-123456.790\t-123456.789\n"), write("labels", "u b\n")
    assert report(emotk)["accuracy"] == 1
