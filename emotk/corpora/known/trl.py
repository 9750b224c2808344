"""Transcripts in the VERBMOBIL II conventions, reduced to words and human noises."""

import re
from pathlib import Path

from emotk.errors import EmotkError, excerpt
from emotk.tables.text.lists import read_lines

_HUMAN_NOISES = "Laugh|Throat|Cough|Smack|Swallow|Noise|B|A|uh|uhm|hm|hes"
_TURN = re.compile(r"(\S+_\S+):(?:\s+(.*))?")
# Applied in order. Human noises are set in braces meanwhile, so that all other tags can go.
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[{}]", " "),
        (r"<[!;][^<>]*(?:<[^<>]*>[^<>]*)*>", " "),  # pronunciations and comments
        (r"<@\d+|(?<!\d)\d+@>", " "),  # noises under another speaker
        (r"@\d+|(?<!\d)\d+@", ""),  # words under another speaker
        (r"<:|:>", " "),  # a noise over a word
        (rf"<({_HUMAN_NOISES})>", r" {\1} "),
        (r"<\*T>t?|<[LZ]>|<T_>|<_T>", ""),  # marks that stand within or against a word
        (r"<[^<>]*>", " "),
        (r"\+/|/\+|-/|/-|[.,?]", " "),  # brackets of repairs and false starts; punctuation
        (r"(?<!\S)[~#$&*]+|%", ""),
        (r"_((?:\s+\{\w+\})*)\s+_(\S+)", r"\2\1"),  # a word that noises interrupt
        (r"\{A\}", "{B}"),  # the German tag for breath
        (r"\{(\w+)\}", r"<\1>"),
    ]
]


def clean(markup: str) -> str:
    for pattern, replacement in _RULES:
        markup = pattern.sub(replacement, markup)
    return " ".join(markup.split())


def read_turns(path: Path) -> dict[str, str]:
    """The clean text of each turn, by its id."""
    turns: dict[str, list[str]] = {}
    current: list[str] | None = None
    for number, line in read_lines(path):
        if not line.strip() or line.startswith(";") or re.fullmatch(r"\W*EOF\W*", line):
            continue
        if turn := _TURN.fullmatch(line.strip()):
            if turn[1] in turns:
                raise EmotkError(f"{path}, line {number}: turn {turn[1]} stands twice.")
            current = turns[turn[1]] = [turn[2] or ""]
        elif current is not None and line[0].isspace():
            current.append(line)
        elif current is not None:
            raise EmotkError(
                f"{path}, line {number}: {excerpt(line)} neither opens a turn (`ID: words`) "
                "nor continues one (after a space)."
            )
    return {name: clean(" ".join(lines)) for name, lines in turns.items()}
