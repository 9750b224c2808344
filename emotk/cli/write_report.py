import click

from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.evaluation.results import read_results, refusing_damage
from emotk.reports.page import write_page
from emotk.tables.text.lists import read_lines


@command(
    "write-report --title EmoDB Fused=fused.json MFCC=mfcc.json report.html", show_default=True
)
@click.option("--title", default="Evaluation", help="The page's heading.")
@click.option("--subtitle", metavar="TEXT", help="A line under the heading.")
@click.option(
    "--cautions",
    metavar="FILE",
    multiple=True,
    help="A file of warnings, one a line, to show above the result.",
)
@click.option(
    "--condition",
    metavar="NAME=JSON",
    multiple=True,
    help="The first system's result on degraded audio. May be repeated.",
)
@click.option(
    "--figures",
    type=bool,
    default=True,
    metavar="[true|false]",
    help="Draw the figures, and save them beside the page as PNG and PDF. Without them the "
    "page has only tables, and is much quicker to write.",
)
@click.argument("results", metavar="NAME=JSON...", nargs=-1, required=True)
@click.argument("page")
def main(
    title: str,
    subtitle: str | None,
    cautions: tuple[str, ...],
    condition: tuple[str, ...],
    figures: bool,
    results: tuple[str, ...],
    page: str,
) -> None:
    """Write the page of evaluate --html, with several systems side by side.

    The first result is shown in full.
    """
    if page.endswith(".json"):
        raise EmotkError(
            f"{page} names a result. The last argument is the page, such as report.html."
        )
    lines = [line.strip() for path in cautions for _, line in read_lines(path)]
    systems, conditions = read_results(results), read_results(condition)
    with refusing_damage(*results, *condition):
        write_page(page, title, systems, subtitle or "", lines, conditions, with_figures=figures)
