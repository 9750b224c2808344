"""Print the reference of the commands: python docs/write_commands.py > docs/commands.md"""

import inspect
import re

import click

from emotk import cli

INTRODUCTION = """# Commands

This page is made from the commands' help by `docs/write_commands.py`.

Each command runs as `NAME` and as `emotk NAME`. Options come first, then inputs, then outputs.
`--name value` and `--name=value` are the same, and a boolean may stand alone. `--config FILE` reads
one `--name=value` a line, as Kaldi does; the command line wins. Data goes to standard output, and
the log to standard error. An error is a line or two, with a non-zero status and no output file.
"""


def section(name: str) -> str:
    command = cli.load_command(name)
    arguments = [
        each.metavar or each.name.upper() + "..." * (each.nargs < 0)
        for each in command.params
        if isinstance(each, click.Argument)
    ]
    lines = [
        f"## {name}",
        "",
        f"`{name} [OPTIONS] {' '.join(arguments)}`",
        "",
        re.sub("\b\n(.*)", r"```text\n\1\n```", inspect.cleandoc(command.help), flags=re.DOTALL),
        "",
    ]
    options = [
        each
        for each in command.params
        if isinstance(each, click.Option) and each.name != "config" and not each.hidden
    ]
    lines += ["| Option | Meaning |", "|---|---|"] * bool(options)
    for option in options:
        choices = getattr(option.type, "choices", None)
        value = option.metavar or (
            f"[{'|'.join(choices)}]" if choices else option.type.name.split()[0].upper()
        )
        default = f"  [default: {option.default}]" if option.show_default else ""
        cells = [f"`{option.opts[0]} {value}`", (option.help + default).replace("<", "&lt;")]
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    example = inspect.cleandoc(command.epilog.partition("Example:")[2])
    return "\n".join([*lines, *[""] * bool(options), "```bash", example, "```", ""])


if __name__ == "__main__":
    print(INTRODUCTION, *map(section, cli.command_names()), sep="\n")
    print("## Helpers of the recipes\n\nThese run only as `emotk NAME`. Each has a `--help`.\n")
    print("| Name | Job |\n|---|---|")
    for name in cli.command_names("helpers"):
        print(f"| `{name}` | {cli.load_command(name).get_short_help_str(200)} |")
