import click

from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.evaluation.results import read_results


@command("write-report --title EmoDB Fused=fused.json MFCC=mfcc.json report.html")
@click.option("--title", default="Evaluation", show_default=True, help="The page's heading.")
@click.option("--caution", "cautions", multiple=True, help="A warning to set above the headline.")
@click.argument("results", metavar="NAME=JSON...", nargs=-1, required=True)
@click.argument("page")
def main(title: str, cautions: tuple[str, ...], results: tuple[str, ...], page: str) -> None:
    """Write the page of evaluate --html, with several systems side by side.

    The first result is shown in full.
    """
    from emotk.evaluation.page import write_page

    if page.endswith(".json"):
        raise EmotkError(
            f"{page} names a result. The last argument is the page, such as report.html."
        )
    write_page(page, title, read_results(results), cautions)
