import click
import numpy as np

from emotk import files
from emotk.cli._command import command
from emotk.corpora.demo.layouts import WRITERS


@command("make-demo isl demo/isl")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Random seed.")
@click.argument("kind", type=click.Choice(list(WRITERS)))
@click.argument("folder", metavar="DIR")
def main(seed: int, kind: str, folder: str) -> None:
    """Generate a small synthetic corpus in a licensed corpus's layout.

    isl: the ISL Meeting Corpus. vp: Voice Provider's telephone calls. ldc: LDC Emotional Prosody.
    The corpus shows that a recipe runs. Its scores say nothing about accuracy.
    """
    with files.publish_folder(folder) as root:
        WRITERS[kind](root, np.random.default_rng(seed))
        (root / "DEMONSTRATION").write_text("This speech is synthetic, made by emotk make-demo.\n")
