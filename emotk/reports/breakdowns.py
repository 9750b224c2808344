"""The tables of one result. Text, tabulate-results and the page all show these."""

from collections.abc import Mapping

from emotk.errors import counted
from emotk.evaluation.results import Result, is_of_ratings
from emotk.reports.grids import Cell, Estimate, Grid

AGREEMENT = {"ccc": "CCC", "pearson": "Pearson's r", "mae": "MAE"}


def share(value: float) -> Estimate:
    return Estimate(value, is_share=True)


def baselines(result: Result) -> Grid:
    rows = {
        "System": result,
        "Random, equal priors": result["random_equal_priors"],
        f"Random, {result['priors_from']} priors": result["random_using_priors"],
    }
    keys = ("accuracy", "uar", "f1", "macro_f1")
    return Grid(
        ["", "Accuracy", "Average recall", "f1 of averages", "Macro F1"],
        [[name, *(share(figures[key]) for key in keys)] for name, figures in rows.items()],
    )


def classes(result: Result) -> Grid:
    detectors = (result.get("detection") or {}).get("classes", {})
    rows = []
    for name, figures in result["per_class"].items():
        auc: Cell = Estimate(detectors[name]["auc"]) if name in detectors else ""
        shares = (share(figures[key]) for key in ("precision", "recall", "f1"))
        rows.append([name, figures["count"], *shares, *([auc] if detectors else [])])
    header = ["Class", "Count", "Precision", "Recall", "F1", *(["AUC"] if detectors else [])]
    return Grid(header, rows)


def confusions(result: Result) -> Grid:
    names = result["classes"]
    rows = [[name, *map(str, row)] for name, row in zip(names, result["confusion"], strict=True)]
    return Grid(["Truth / decision", *names], rows)


def thresholds(result: Result) -> Grid:
    detection = result.get("detection") or {"classes": {}, "precision": 0, "recall": 0, "score": ""}

    def cells(point: Mapping[str, float] | None, key: str) -> list[Cell]:
        return [Estimate(point["threshold"], form=""), share(point[key])] if point else ["none", ""]

    rows = [
        [name, *cells(each.get("for_precision"), "recall"), *cells(each["for_recall"], "precision")]
        for name, each in detection["classes"].items()
    ]
    is_probability = detection["score"] == "probability"
    score = "its probability" if is_probability else "its score's lead over the best other class"
    return Grid(
        [
            *("Class", f"Threshold for precision {detection['precision']:g}", "Its recall"),
            *(f"Threshold for recall {detection['recall']:g}", "Its precision"),
        ],
        rows,
        note=f"A class is accepted when {score} reaches the threshold. The thresholds are chosen "
        "on this test, and precision holds only for its shares of the classes.",
    )


def parts(result: Result, title: str) -> Grid:
    """Accuracy and average recall by speaker or by phone. `title` is "Speaker" or "Phone"."""
    rows = [
        [
            f"{name} (too few)" if each.get("too_few") else name,
            *(each["count"], share(each["accuracy"]), share(each["uar"]), len(each["covered"])),
        ]
        for name, each in result[f"by_{title.lower()}"].items()
    ]
    return Grid([title, "Count", "Accuracy", "Average recall", "Classes"], rows)


def _target_rows(part: Result) -> list[list[Cell]]:
    return [
        [name, each["count"], each["speakers"], *(Estimate.of(each, key) for key in AGREEMENT)]
        for name, each in part["targets"].items()
    ]


def targets(result: Result) -> Grid:
    figures = list(result["targets"].values())
    pairs = zip(_target_rows(result), figures, strict=True)
    return Grid(
        ["Rating", "Count", "Speakers", *AGREEMENT.values(), "MAE of the mean rating"],
        [[*row, Estimate(each["mae_of_mean"])] for row, each in pairs],
        note=f"In brackets: 95% intervals, by resampling {figures[0]['interval']['resampled']}.",
    )


def groups(result: Result, column: str) -> Grid:
    """The result for each value of a column of --by."""
    found, title = result["by"][column], column.capitalize()
    note = "In brackets: 95% intervals, by resampling speakers, or the utterances of a lone one."
    if is_of_ratings(result):
        rows = [[value, *row] for value, each in found.items() for row in _target_rows(each)]
        return Grid([title, "Rating", "Count", "Speakers", *AGREEMENT.values()], rows, 2, note)
    rows = [
        [
            *(value, each["count"], each["speakers"], len(each["covered"])),
            *(Estimate.of(each, key, is_share=True) for key in ("uar", "accuracy")),
        ]
        for value, each in found.items()
    ]
    header = [title, "Count", "Speakers", "Classes", "Average recall", "Accuracy"]
    return Grid(header, rows, note=note)


def cues(result: Result) -> Grid:
    found = result.get("cues") or {"classes": {}, "count": 0, "within_speakers": False}
    by_class = found["classes"]

    def cell(effects: Result, cue: str) -> Cell:
        return Estimate.of(effects[cue], "d", form="+.2f") if cue in effects else ""

    names = next(iter(by_class.values()), ())
    rows = [[cue, *(cell(effects, cue) for effects in by_class.values())] for cue in names]
    others = "the same speakers' other utterances"
    if not found["within_speakers"]:
        others = "the other utterances, whose speakers are not known and may explain it"
    return Grid(
        ["Cue", *by_class],
        rows,
        note=f"Cohen's d of each class against {others}, with its 95% interval, over "
        f"{counted(found['count'], 'voiced utterance')}. It describes the labels, not the model. "
        "Sustained energy is the mean level against the utterance's own peak, rate counts voiced "
        "stretches a second, and a higher spectral balance is brighter.",
    )
