import logging
import re
import shutil
from pathlib import Path

import click

import emotk
from emotk import files
from emotk.cli._command import command
from emotk.errors import EmotkError, some

log = logging.getLogger(__name__)

# A wheel holds the recipes inside the package; a checkout, beside it.
_PACKAGE = Path(emotk.__file__).parent
_RECIPES = (
    _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.with_name("recipes")
)


def _files_of(name: str) -> list[Path]:
    """A recipe's scripts, with its conf/ and local/, the shared steps and any recipe it calls."""
    text = (_RECIPES / name / "run.sh").read_text(encoding="utf-8")
    scripts = list(_RECIPES.glob("*.sh"))
    for folder in sorted({name, "steps", *re.findall(r"\.\./(\w+)/run\.sh", text)}):
        for pattern in ("*.sh", "conf/*.sh", "local/*.sh"):
            scripts += (_RECIPES / folder).glob(pattern)
    return [script.relative_to(_RECIPES) for script in scripts]


@command("copy-recipe custom my-recipes\nmy-recipes/custom/run.sh --corpus calls.csv")
@click.argument(
    "name", type=click.Choice(sorted(each.parent.name for each in _RECIPES.glob("*/run.sh")))
)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def main(name: str, folder: Path) -> None:
    """Copy a recipe, with the steps that it shares, to run or edit as DIR/NAME/run.sh.

    DIR may hold other recipes. A file that is there already is kept, with your edits.
    """
    recipe, scripts = Path(name, "run.sh"), _files_of(name)
    present = {each for each in scripts if (folder / each).exists()}
    differing = {e for e in present if (folder / e).read_bytes() != (_RECIPES / e).read_bytes()}
    steps = {each for each in scripts if each.parent.name == "steps"}
    if recipe in differing:
        raise EmotkError(f"{folder / recipe} exists, and may be edited. Name a new folder.")
    if steps & differing and steps - present:
        raise EmotkError(f"{folder} holds the steps of another version. Name a new folder.")
    for each in sorted(set(scripts) - present):
        with files.publish(folder / each) as temporary:
            shutil.copyfile(_RECIPES / each, temporary)
            if temporary.read_bytes().startswith(b"#!"):
                temporary.chmod(0o755)
    if differing:
        log.info("kept your own %s", some(map(str, differing)))
    log.info("run it as %s", folder / recipe)
