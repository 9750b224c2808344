import logging
import sys
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from itertools import groupby
from logging.handlers import BufferingHandler

import click

from emotk import cli, files
from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.jobs import foreign
from emotk.jobs.stamps import Stamp, loaded_sources
from emotk.jobs.step_lists import AND

log = logging.getLogger(__name__)


def _run(words: Sequence[str], watched: Sequence[str], is_redirected: bool) -> files.Ledger:
    if words[0] == "emotk" and words[1:]:
        words = words[1:]
    if words[0] not in cli.command_names() + cli.command_names("helpers"):
        return foreign.run(words, watched, sys.stdout.fileno() if is_redirected else None)
    try:
        ledger = cli.invoke(words[0], words[1:])
    except click.ClickException as error:
        raise EmotkError(f"{error.format_message()}\nSee `{words[0]} --help`.") from error
    ledger.texts |= (sources := loaded_sources())
    for path in (*sources, *map(files.absolute, watched)):
        ledger.inputs.setdefault(path, files.state_of(path))
    return ledger


@command(
    "run-step train-ubm --num-gauss 512 feats.h5 ubm.h5\n"
    "run-step --stdout sorted-labels sort -k2 data/train/utt2label",
    allow_interspersed_args=False,
)
@click.option(
    "--stamps", metavar="DIR", default=".stamps", show_default=True, help="Where stamps are kept."
)
@click.option("--stdout", metavar="FILE", help="Write what the command prints to FILE.")
@click.option(
    "--watch",
    "watched",
    metavar="FILE",
    multiple=True,
    help="A file that the program uses, though its arguments do not name it. May be repeated.",
)
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def main(stamps: str, stdout: str | None, watched: tuple[str, ...], words: tuple[str, ...]) -> None:
    """Run a command of emotk or any other program, unless its outputs are up to date.

    Outputs are up to date if the command line and its code are the same as last time, and no file
    that it read or wrote has changed, audio included. Another program is assumed to use the files
    that its arguments name, and those that their scp lists point to. Commands joined by a quoted
    && are one step, which may remove its own intermediate files.
    """
    if any(word == "-" or word.endswith((":-", ",-", "=-")) for word in words) and not stdout:
        raise EmotkError("a step cannot use a pipe, which leaves no file to check. Name files.")
    stamp = Stamp(stamps, [*words, *watched, *([">", stdout] if stdout else [])])
    if (messages := stamp.messages_if_current()) is not None:
        cli.log_as(words[0].replace("%", "%%"))
        for level, text in messages:
            log.log(level, "%s", text)
        log.info("up to date")
        return
    recorder, ledger = BufferingHandler(sys.maxsize), files.Ledger()
    with ExitStack() as stack:
        logging.getLogger("emotk").addHandler(recorder)
        stack.callback(logging.getLogger("emotk").removeHandler, recorder)
        if stdout:
            stack.enter_context(redirect_stdout(stack.enter_context(files.publish_text(stdout))))
        for is_separator, one in groupby(words, AND.__eq__):
            if not is_separator:
                used = _run(list(one), watched, bool(stdout))
                ledger.inputs = used.inputs | ledger.inputs
                ledger.texts |= used.texts
                ledger.outputs |= used.outputs
    if stdout:
        ledger.outputs.add(files.absolute(stdout))
    if ledger.outputs:  # a step that wrote no file gets no stamp, and so always runs
        stamp.write(ledger, [(each.levelno, each.getMessage()) for each in recorder.buffer])
