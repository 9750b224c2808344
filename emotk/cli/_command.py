"""The option syntax that all commands share, and options made from settings classes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import Any, TypeVar

import click

from emotk.errors import EmotkError, excerpt
from emotk.settings import Declared, Settings, option_name, typed
from emotk.tables.text.lists import read_lines

Function = TypeVar("Function", bound=Callable[..., Any])


class Command(click.Command):
    """Adds Kaldi's `--config FILE` and its booleans: `--x`, `--x=false` or `--x false`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(
                ["--config"],
                metavar="FILE",
                multiple=True,
                is_eager=True,
                expose_value=False,
                callback=self._read_configs,
                help="Read options from FILE, one --name=value a line. The command line wins.",
            )
        )

    def _options(self) -> dict[str, click.Option]:
        return {each.opts[0]: each for each in self.params if isinstance(each, click.Option)}

    def _read_configs(self, context: click.Context, _: click.Parameter, paths: list[str]) -> None:
        options = self._options()
        defaults: dict[str, Any] = {}
        for path in paths:
            for number, line in read_lines(path):
                text = line.partition("#")[0].strip()
                if not text:
                    continue
                spelled, *value = text.replace("=", " ", 1).split(maxsplit=1) or [text]
                option = options.get(spelled.replace("_", "-"))
                if option is None or option.is_eager or not (value or option.type is click.BOOL):
                    raise EmotkError(
                        f"{path}, line {number}: {excerpt(text)} does not set an option of "
                        f"{context.info_name}. Write one --name=value a line."
                    )
                name, given = str(option.name), value[0] if value else "true"
                given = re.sub(r"""^(["'])(.*)\1$""", r"\2", given)
                defaults[name] = [*defaults.get(name, []), given] if option.multiple else given
        context.default_map = defaults

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        booleans = {name for name, each in self._options().items() if each.type is click.BOOL}
        spelled_out = [
            f"{word}=true" if word in booleans and following not in ("true", "false") else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, spelled_out)


def command(
    example: str, cls: type[Command] = Command, **context: Any
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command whose help ends with `example`, one or more lines of shell."""
    lines = "\n".join(f"  {line}" for line in example.splitlines())
    return click.command(
        cls=cls,
        epilog=f"\b\nExample:\n{lines}",
        context_settings={"max_content_width": 100, "help_option_names": ["--help", "-h"]}
        | context,
    )


def flag(name: str, help: str) -> Callable[[Function], Function]:
    """A boolean option that is off unless given."""
    return click.option(name, type=bool, default=False, metavar="[true|false]", help=help)


def _by_kind(texts: Mapping[str, str], count: int) -> str:
    """Write `10` if all `count` kinds of settings agree, or else `10 for mfcc; 25 for mfcc-low`."""
    kinds: dict[str, list[str]] = {}
    for kind, text in texts.items():
        kinds.setdefault(text, []).append(kind)
    return "; ".join(
        text if len(own) == count else f"{text} for {', '.join(own)}"
        for text, own in kinds.items()
        if text
    )


def settings_options(
    kinds: type[Settings] | Mapping[str, type[Settings]],
) -> Callable[[Function], Function]:
    """Add an option for each field of a settings class, or of several named ones.

    An option that is not given arrives as None; `make_settings` then leaves the class's default.
    """
    named = kinds if isinstance(kinds, Mapping) else {"": kinds}
    declared: dict[str, dict[str, Any]] = {}
    for label, kind in named.items():
        for each in fields(kind):
            declared.setdefault(each.name, {})[label] = each

    def decorate(function: Function) -> Function:
        for name, by_label in reversed(declared.items()):
            first = next(iter(by_label.values()))
            declaration = first.metadata["setting"]
            defaults = _by_kind(
                {k: typed(v.default) or "none" for k, v in by_label.items()}, len(named)
            )
            ranges = {k: v.metadata["setting"].allowed() for k, v in by_label.items()}
            limits = "" if declaration.choices else _by_kind(ranges, len(by_label))
            choices = ("true", "false") if isinstance(first.default, bool) else declaration.choices
            function = click.option(
                f"--{option_name(name)}",
                type=type(first.default),
                default=None,
                metavar=f"[{'|'.join(choices)}]" if choices else None,
                help=f"{declaration.help}  [default: {defaults}{limits and '; ' + limits}]",
            )(function)
        return function

    return decorate


def make_settings(
    kind: type[Declared], options: Mapping[str, Any], owner: str = "here"
) -> Declared:
    """Build settings from the options that were given. One that `kind` lacks is refused."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in sorted(given.keys() - {each.name for each in fields(kind)}):
        raise EmotkError(f"--{option_name(name)} has no meaning {owner}. Leave it out.")
    return kind(**given)


def with_settings(kind: type[Settings]) -> Callable[[Callable[..., None]], Any]:
    """Add the options of one settings class. They arrive together, as the argument `settings`."""

    def decorate(function: Callable[..., None]) -> Any:
        @wraps(function)
        def call(**given: Any) -> None:
            options = {each.name: given.pop(each.name) for each in fields(kind)}
            function(settings=make_settings(kind, options), **given)

        return settings_options(kind)(call)

    return decorate
