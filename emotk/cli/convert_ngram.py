from pathlib import Path

import click

from emotk import files
from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.models.ngram import TOKENIZERS
from emotk.steps.classifiers.ngrams import Ngrams
from emotk.tables.formats.arpa import arpa_lines, parse_arpa
from emotk.tables.model_file import read_model, write_model
from emotk.tables.text.lists import read_lines
from emotk.tables.text.names import escape_key, unescape_key


@command("convert-ngram ngrams.h5 arpa/\nconvert-ngram arpa/ ngrams.h5")
@click.option(
    "--tokenize",
    type=click.Choice(TOKENIZERS),
    default="whitespace",
    show_default=True,
    help="How score is to split text for models that are read in; see train-ngram.",
)
@click.argument("source")
@click.argument("target")
def main(tokenize: str, source: str, target: str) -> None:
    """Convert n-gram models to or from a folder of CLASS.arpa files."""
    if not Path(source).is_dir():
        if (file := read_model(source)).kind != Ngrams.kind:
            raise EmotkError(f"{source} holds no n-grams. Run train-ngram.")
        models = Ngrams(file).models
        with files.publish_folder(target) as folder:
            for name, model in models.items():
                text = "\n".join(arpa_lines(model)) + "\n"
                (folder / f"{escape_key(name)}.arpa").write_text(text, encoding="utf-8")
        return
    files.note_input(source)
    paths = sorted(Path(source).glob("[!.]*.arpa"))
    if len(paths) < 2:
        raise EmotkError(f"{source} needs a file CLASS.arpa for each of two or more classes.")
    models = {unescape_key(each.stem): parse_arpa(read_lines(each), str(each)) for each in paths}
    write_model(target, Ngrams.imported(models, tokenize))
