import logging

import click

from emotk import cli
from emotk.cli._command import command
from emotk.errors import EmotkError
from emotk.jobs.stamps import Messages, Stamp

log = logging.getLogger(__name__)


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: Messages = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append((record.levelno, record.getMessage()))


@command("run-step train-ubm --num-gauss 512 feats.h5 ubm.h5", allow_interspersed_args=False)
@click.option(
    "--stamps", metavar="DIR", default=".stamps", show_default=True, help="Where stamps are kept."
)
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def main(stamps: str, words: tuple[str, ...]) -> None:
    """Run an emotk command, unless its outputs are up to date.

    They are if the command line and emotk are the same as last time, and no file that the command
    read or wrote has changed, audio included. Its log is then repeated.
    """
    name, *arguments = words
    if any(word == "-" or word.endswith((":-", ",-", "=-")) for word in arguments):
        raise EmotkError("a step cannot use a pipe, which leaves no file to check. Name files.")
    stamp = Stamp(stamps, words)
    if (messages := stamp.messages_if_current()) is not None:
        cli.log_as(name)
        for level, text in messages:
            log.log(level, "%s", text)
        log.info("up to date")
        return
    recorder = _Recorder()
    logging.getLogger("emotk").addHandler(recorder)
    try:
        ledger = cli.invoke(name, arguments)
    finally:
        logging.getLogger("emotk").removeHandler(recorder)
    stamp.write(ledger, recorder.messages)
