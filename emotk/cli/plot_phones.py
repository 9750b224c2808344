import click

from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.evaluation.results import read_results, refusing_damage


@command("plot-phones Plain=plain.json Warped=warped.json phones.png")
@click.argument("results", metavar="NAME=JSON...", nargs=-1, required=True)
@click.argument("picture")
def main(results: tuple[str, ...], picture: str) -> None:
    """Draw accuracy by phone, from results of evaluate --phones."""
    from emotk.reports.plots import accuracy_by_phone, save

    reports = read_results(results)
    with refusing_damage(*results):
        for name, result in reports.items():
            if not result.get("by_phone"):
                raise EmotkError(f"{name} has no results by phone. Run evaluate with --phones.")
        save(accuracy_by_phone(reports), picture)
