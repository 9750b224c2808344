import click

from emotk.cli._command import command
from emotk.evaluation.results import read_results, refusing_damage
from emotk.reports import comparison
from emotk.reports.grids import FORMATS
from emotk.reports.plain_text import render

_VIEWS = {
    "systems": comparison.systems,
    "intervals": comparison.intervals,
    "conditions": comparison.conditions,
    "groups": comparison.groups,
    "classes": comparison.classes,
    "thresholds": comparison.thresholds,
    "cues": comparison.cues,
    "class-counts": comparison.class_counts,
    "phone-counts": comparison.phone_counts,
    "phone-accuracy": comparison.phone_accuracy,
}


@command(
    "tabulate-results Random=mfcc.json#random_equal_priors MFCC=mfcc.json Pitch=pitch.json\n"
    "tabulate-results --show intervals --format latex MFCC=mfcc.json Pitch=pitch.json"
)
@click.option(
    "--show",
    type=click.Choice([*_VIEWS, "best", "result"]),
    default="systems",
    show_default=True,
    metavar="VIEW",
    help=f"The table to print: {', '.join(_VIEWS)}. `best` prints only the name of the result with "
    "the highest average recall or CCC. `result` prints the first result as evaluate did.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(list(FORMATS)),
    default="markdown",
    show_default=True,
    help="Output format.",
)
@click.argument("named", metavar="NAME=JSON...", nargs=-1, required=True)
def main(show: str, form: str, named: tuple[str, ...]) -> None:
    """Set results of evaluate side by side, in Markdown, CSV or LaTeX.

    JSON#random_equal_priors and JSON#random_using_priors stand for a result's baselines.
    """
    results = read_results(named)
    with refusing_damage(*named):
        if show == "best":
            print(comparison.best(results))
        elif show == "result":
            print(render(comparison.first(results)))
        else:
            print(FORMATS[form](_VIEWS[show](results)))
