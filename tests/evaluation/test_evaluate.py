import csv
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import write, write_pairs
from scipy import stats
from sklearn import metrics

from emotk.corpora.manifest.raters import cohen_kappa
from emotk.evaluation.bootstrap import estimate
from emotk.features.voice import COLUMNS
from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage, Timing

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
        ("held-out", "held-out"),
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
    def write_right(name, right):
        rows = [f"u{n}\t{int(n % 2 != right(n))}\t{int(n % 2 == right(n))}\n" for n in range(2000)]
        write(name, "utt\ta\tb\n" + "".join(rows))

    (
        write_right("s.tsv", lambda n: n // 100 % 2),
        write_right("worse.tsv", lambda n: n // 100 % 2 and n % 100 >= 10),
    )
    write_pairs("labels", {f"u{n}": "ab"[n % 2] for n in range(2000)})
    write_pairs("speakers", {f"u{n}": n // 100 for n in range(2000)})
    assert report(emotk)["interval"]["uar"] == pytest.approx([0.478, 0.522], abs=0.003)
    ours = report(emotk, "--utt2spk", "speakers", "--against", "worse.tsv")
    Path("speakers").rename("utt2spk")
    assert report(emotk)["interval"] == ours["interval"]
    assert ours["interval"]["uar"] == pytest.approx([0.3, 0.7], abs=0.051)
    assert ours["against"]["uar"] == pytest.approx(0.05)
    assert ours["against"]["interval"]["uar"] == pytest.approx([0.03, 0.07], abs=0.0051)


@pytest.mark.slow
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


def write_scores(path, columns, rows):
    lines = (f"u{at}\t" + "\t".join(map(repr, row)) for at, row in enumerate(rows.tolist()))
    write(path, "\n".join(["\t".join(["utt", *columns]), *lines]))


def write_column(path, values):
    write_pairs(path, {f"u{at}": each for at, each in enumerate(values) if each is not None})


def test_held_out_scores_are_accepted_but_do_not_hide_a_leak(emotk):
    write("labels", "u a\nv b\n")
    write("s.tsv", "utt\ta\tb\tin_training\nu\t1\t0\theld-out\nv\t0\t1\theld-out\n")
    assert "the penalty was chosen on these scores" in emotk("evaluate", "s.tsv", "labels").out
    write("s.tsv", "utt\ta\tb\tin_training\nu\t1\t0\theld-out\nv\t0\t1\tutterance\n")
    assert "trained on 1 test utterance: v" in emotk.fails("evaluate", "s.tsv", "labels")
    assert report(emotk, "--in-sample")["protocol"] == "in-sample"


def test_heading_case_changes_no_figure(emotk, trial):
    before = report(emotk, "--against", "s.tsv")
    header, rows = Path("s.tsv").read_text().split("\n", 1)
    write("s.tsv", header.upper().replace("UNUSED", "unused") + "\n" + rows)
    assert report(emotk, "--against", "s.tsv") == before


@pytest.mark.parametrize("are_probabilities", [True, False])
def test_auc_and_thresholds_are_scikit_learns(emotk, are_probabilities):
    random = np.random.default_rng(1)
    truth = random.choice(3, 300, p=[0.1, 0.3, 0.6])
    if are_probabilities:  # in sixteenths, so that many tie
        scores = random.multinomial(16, 0.28 + 0.16 * np.eye(3)[truth]) / 16
        own = scores[:, 1]
    else:
        scores = 2 * np.eye(3)[truth] + random.normal(size=(300, 3))
        scores += 100 * random.normal(size=(300, 1))
        own = scores[:, 1] - scores[:, [0, 2]].max(axis=1)
    write_scores("s.tsv", "abc", scores)
    write_column("labels", np.array([*"abc"])[truth])
    ours = report(emotk, "--precision", "0.8", "--recall", "0.7")["detection"]["classes"]["b"]
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(truth == 1, own))
    assert ours["average_precision"] == pytest.approx(
        metrics.average_precision_score(truth == 1, own)
    )
    precision, recall, _ = metrics.precision_recall_curve(truth == 1, own)
    assert ours["for_precision"]["recall"] == pytest.approx(recall[precision >= 0.8].max())
    assert ours["for_recall"]["precision"] == pytest.approx(precision[recall >= 0.7].max())
    for point in (ours["for_precision"], ours["for_recall"]):
        accepted = own >= point["threshold"]
        assert metrics.precision_score(truth == 1, accepted) == pytest.approx(point["precision"])
        assert metrics.recall_score(truth == 1, accepted) == pytest.approx(point["recall"])


def test_a_precision_that_no_threshold_reaches(emotk):
    write("s.tsv", "utt\ta\tb\nu\t0.9\t0.1\nv\t0.2\t0.8\n"), write("labels", "u b\nv a\n")
    found = report(emotk)["detection"]["classes"]["a"]
    assert (found["auc"], found["for_precision"]) == (0, None)


def test_results_by_a_column_are_those_of_its_subsets(emotk, trial):
    truth, decided = trial
    gender = np.array(["f", "m", None, "f", "m"] * 100)
    write_column("data/utt2age_group", gender)
    write_column("data/utt2spk", np.arange(500) % 10)
    ours = report(emotk, "--data", "data", "--by", "Age group,speaker")["by"]
    assert [*ours["age_group"]] == ["f", "m", "(not given)"]
    found = ours["age_group"]["f"]
    assert (found["count"], found["speakers"], len(ours["speaker"])) == (200, 4, 10)
    expected = metrics.recall_score(
        truth[gender == "f"], decided[gender == "f"], labels=CLASSES[:3], average="macro"
    )
    assert found["uar"] == pytest.approx(expected)
    assert found["interval"]["uar"][0] < expected < found["interval"]["uar"][1]
    message = emotk.fails("evaluate", "--data", "data", "--by", "sex", "s.tsv", "labels")
    assert "Choose from age_group, speaker" in message


def test_intervals_of_many_utterances_keep_their_width():
    values = np.random.default_rng(0).normal(size=20_000)
    terms = np.column_stack([values, np.ones(20_000)])
    found = estimate(lambda sums: {"mean": sums[:, 0] / sums[:, 1]}, terms, [""] * 20_000)
    assert np.ptp(found["interval"]["mean"]) == pytest.approx(2 * 1.96 / 20_000**0.5, rel=0.1)


def concordance(x, y):
    """By another route than ours: one less the squared error over that of unrelated pairs."""
    return 1 - np.mean((x - y) ** 2) / np.mean(np.subtract.outer(x, y) ** 2)


@pytest.fixture
def rated(emotk):
    random = np.random.default_rng(0)
    truth = 1e4 + random.normal(size=(240, 2))
    ours = 1e4 + 0.7 * (truth - 1e4) + 0.3 + random.normal(0, 0.5, (240, 2))
    theirs = ours + random.normal(size=(240, 2))
    write_scores("s.tsv", ["Arousal", "valence"], ours)
    write_scores("worse.tsv", ["valence", "arousal"], theirs[:, ::-1])
    write_column("data/utt2arousal", truth[:, 0])
    write_column("data/utt2valence", [*truth[:200, 1], *[None] * 40])
    write_column("data/utt2spk", np.arange(240) // 12)
    write_column("data/utt2gender", ["f"] * 200 + ["m"] * 40)
    options = ["--target", "valence,arousal", "--against", "worse.tsv", "--by", "gender"]
    emotk("evaluate", "--json", "r.json", *options, "s.tsv", "data")
    return truth, ours, theirs, json.loads(Path("r.json").read_text())


def test_figures_of_ratings_are_scipys(emotk, rated):
    truth, ours, theirs, found = rated
    x, y, valence = truth[:200, 1], ours[:200, 1], found["targets"]["valence"]
    assert (valence["count"], found["targets"]["arousal"]["count"]) == (200, 240)
    assert valence["ccc"] == pytest.approx(concordance(x, y))
    assert valence["pearson"] == pytest.approx(stats.pearsonr(x, y)[0])
    assert valence["mae"] == pytest.approx(metrics.mean_absolute_error(x, y))
    gain = found["against"]["targets"]["valence"]
    assert gain["ccc"] == pytest.approx(concordance(x, y) - concordance(x, theirs[:200, 1]))
    assert 0 < gain["interval"]["ccc"][0] < gain["ccc"] < gain["interval"]["ccc"][1]
    assert [*found["by"]["gender"]["m"]["targets"]] == ["arousal"]
    assert "No rating of valence for 40" in emotk("tabulate-results", "--show=result", "r.json").out


def test_intervals_of_ratings_are_scipys_bootstrap_of_speakers(rated):
    truth, ours, _, found = rated
    x, y = truth[:, 0].reshape(20, 12), ours[:, 0].reshape(20, 12)
    expected = stats.bootstrap(
        [np.arange(20)],
        lambda drawn: np.corrcoef(x[drawn].ravel(), y[drawn].ravel())[0, 1],
        n_resamples=1500,
        method="percentile",
        random_state=1,
    ).confidence_interval
    assert found["targets"]["arousal"]["interval"]["pearson"] == pytest.approx(expected, abs=0.008)


def test_constant_predictions_and_mistaken_targets(emotk, rated):
    write_scores("s.tsv", ["arousal"], np.full((240, 1), 0.1))
    found = report(emotk, "--target", "arousal", labels="data")["targets"]["arousal"]
    assert (found["ccc"], found["pearson"]) == (0, 0)
    assert "no column valence" in emotk.fails("evaluate", "--target", "valence", "s.tsv", "data")
    assert "Give data/" in emotk.fails("evaluate", "--target=arousal", "s.tsv", "data/utt2arousal")
    write_scores("s.tsv", ["arousal"], np.zeros((239, 1)))
    assert "u239" in emotk.fails("evaluate", "--target", "arousal", "s.tsv", "data")


def test_cues_are_effects_within_speakers(emotk):
    # Speakers with high voices are more often "a", but each speaks "a" one deviation lower.
    random = np.random.default_rng(0)
    speaker = np.arange(400) // 40
    is_a = random.random(400) < 0.1 + 0.08 * speaker
    pitch = (3 * speaker - is_a + random.normal(size=400)).astype("f4")
    frames = np.zeros((400, 12, len(COLUMNS)), "f4")
    frames[..., COLUMNS.index("pitch")] = pitch[:, None]
    entries = (Entry(f"u{at}", each) for at, each in enumerate(frames))
    write_table("voice.h5", Lineage(timing=Timing(0.01, 0.01), columns=COLUMNS), entries)
    write_scores("s.tsv", "ab", random.random((400, 2)))
    write_column("labels", np.where(is_a, "a", "b"))
    write_column("utt2spk", speaker)
    found = report(emotk, "--cues", "voice.h5")["cues"]["classes"]["a"]
    (slope, *_), (squares,), *_ = np.linalg.lstsq(
        np.c_[is_a, np.eye(10)[speaker]], pitch, rcond=None
    )
    assert found["Pitch level"]["d"] == pytest.approx(slope / np.sqrt(squares / (400 - 11)), 1e-5)
    assert found["Pitch level"]["d"] == pytest.approx(-1, abs=0.25)
    assert {each["d"] for name, each in found.items() if name != "Pitch level"} == {0}
    assert "--type voice" in emotk.fails("evaluate", "--cues", "s.tsv", "s.tsv", "labels")


def test_tables_for_a_paper(emotk, rated):
    emotk("evaluate", "--json", "w.json", "--target", "arousal,valence", "worse.tsv", "data")
    named = ["@all=r.json", r"[5%_&\x]=w.json"]
    assert emotk("tabulate-results", "--show", "best", *named).out == "@all\n"
    text = emotk("tabulate-results", "--show", "intervals", "--format", "csv", *named).out
    row, gain = next(csv.DictReader(text.splitlines())), rated[3]["against"]["targets"]["arousal"]
    assert (row["System"], row["Rating"], row["From"]) == ("'@all", "arousal", r"[5%_&\x]")
    assert float(row["Difference low"]) == pytest.approx(gain["interval"]["ccc"][0], abs=5e-4)
    latex = emotk("tabulate-results", "--format", "latex", *named).out
    assert r"{[}5\%\_\&\textbackslash{}x{]} & arousal & " in latex
    groups = emotk("tabulate-results", "--show", "groups", "r.json").out
    assert "| m      | arousal |    40 |" in groups
    assert "with --by" in emotk.fails("tabulate-results", "--show", "groups", "w.json")


def test_conditions_set_confidence_beside_recall(emotk):
    write("s.tsv", "utt\ta\tb\nu\t0.9\t0.1\nv\t0.7\t0.3\n"), write("labels", "u a\nv b\n")
    emotk("evaluate", "--json", "r.json", "s.tsv", "labels")
    text = emotk("tabulate-results", "--show", "conditions", "--format", "csv", "Noise=r.json").out
    assert text.splitlines()[1] == "Noise,0.500,0.000,1.000,0.800,+0.300,2"


def test_a_result_of_the_first_release_opens(emotk):
    stored = Path(__file__).parents[1] / "stored/result-format-1.json"
    text = emotk("tabulate-results", "--show", "result", stored).out
    assert "| System               |    0.500 |          0.667 |" in text
