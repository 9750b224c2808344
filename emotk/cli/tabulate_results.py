import click

from emotk.cli._command import command
from emotk.evaluation import comparison
from emotk.evaluation.results import read_results

_VIEWS = {
    "systems": comparison.systems,
    "class-counts": comparison.class_counts,
    "phone-counts": comparison.phone_counts,
    "phone-accuracy": comparison.phone_accuracy,
    "best": comparison.best,
}


@command("tabulate-results Random=mfcc.json#random_equal_priors MFCC=mfcc.json Pitch=pitch.json")
@click.option(
    "--show",
    type=click.Choice(list(_VIEWS)),
    default="systems",
    show_default=True,
    help="The table; best prints only the name with the highest average recall.",
)
@click.argument("results", metavar="NAME=JSON...", nargs=-1, required=True)
def main(show: str, results: tuple[str, ...]) -> None:
    """Set results of evaluate side by side, in Markdown.

    JSON#random_equal_priors and JSON#random_using_priors stand for a result's baselines.
    """
    print(_VIEWS[show](read_results(results)))
