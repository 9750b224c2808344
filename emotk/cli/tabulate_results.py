import click

from emotk.cli._command import command
from emotk.evaluation.results import read_results, refusing_damage
from emotk.reports.comparison import VIEWS, best, first
from emotk.reports.grids import FORMATS
from emotk.reports.plain_text import render


@command(
    "tabulate-results Random=mfcc.json#random_equal_priors MFCC=mfcc.json Pitch=pitch.json\n"
    "tabulate-results --show intervals --format latex MFCC=mfcc.json Pitch=pitch.json"
)
@click.option(
    "--show",
    type=click.Choice([*VIEWS, "best", "result"]),
    default="systems",
    show_default=True,
    metavar="VIEW",
    help=f"The table to print: {', '.join(VIEWS)}. `best` prints only the name of the result with "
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
            print(best(results))
        elif show == "result":
            print(render(first(results)))
        else:
            print(FORMATS[form](VIEWS[show](results)))
