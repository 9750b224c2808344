import logging
import shutil
from pathlib import Path

import click

import emotk
from emotk import files
from emotk.cli._command import command
from emotk.errors import EmotkError

log = logging.getLogger(__name__)

# A wheel holds the recipes inside the package; a checkout, beside it.
_PACKAGE = Path(emotk.__file__).parent
_RECIPES = (
    _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.with_name("recipes")
)


@command("copy-recipe custom my-recipes\nmy-recipes/custom/run.sh --corpus calls.csv")
@click.argument(
    "name", type=click.Choice(sorted(each.parent.name for each in _RECIPES.glob("*/run.sh")))
)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def main(name: str, folder: Path) -> None:
    """Copy a recipe, with the steps that it shares, to run or edit as DIR/NAME/run.sh."""
    if folder.is_dir() and any(folder.iterdir()):
        raise EmotkError(f"{folder} is not empty, and its files may be edited. Name a new folder.")
    with files.publish_folder(folder) as aside:
        for part in (name, "steps"):
            shutil.copytree(_RECIPES / part, aside / part, ignore=shutil.ignore_patterns("exp"))
        for part in ("cmd.sh", "path.sh"):
            shutil.copy(_RECIPES / part, aside)
        (aside / name / "run.sh").chmod(0o755)
    log.info("run it as %s", folder / name / "run.sh")
