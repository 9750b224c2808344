"""Whether two tables were made alike, judged by their lineage."""

from dataclasses import dataclass, field
from itertools import zip_longest

from emotk.errors import EmotkError
from emotk.settings import Value, typed
from emotk.tables.lineage import Lineage

_UNSET = "unset"


@dataclass
class Stage:
    """One or more operations that count as one command, such as train-ubm and update-ubm."""

    command: str
    digest: str
    settings: dict[str, Value] = field(default_factory=dict)
    set_by: dict[str, str] = field(default_factory=dict)
    """The command that gave each setting."""


def stages_of(lineage: Lineage) -> list[Stage]:
    stages: list[Stage] = []
    for each in lineage.history():
        if not (stages and each.same_as == stages[-1].command):
            stages.append(Stage(each.same_as or each.command, each.digest))
        stages[-1].settings |= each.settings
        stages[-1].set_by |= dict.fromkeys(each.settings, each.command)
    return stages


@dataclass(frozen=True)
class Difference:
    """The first point at which two histories part."""

    found: str
    wanted: str
    remedy: str


def _begins_with_unknown_scores(lineage: Lineage) -> bool:
    inputs = lineage.operations[0].inputs
    return bool(inputs) and all(each.classes and not each.operations for each in inputs)


def _setting_difference(found: Stage, wanted: Stage) -> Difference | None:
    for name, command in (wanted.set_by | found.set_by).items():
        have, want = (typed(each.settings.get(name, _UNSET)) for each in (found, wanted))
        if have != want and name != "seed":
            change = f"without --{name}" if want == _UNSET else f"with --{name} {want}"
            return Difference(f"--{name} {have}", want, f"Run {command} again {change}.")
    return None


def difference(found: Lineage, wanted: Lineage) -> Difference | None:
    """Compare two histories. An empty one fits anything, and seeds do not count.

    Scores may be from a retrained model, so for them the digests of transforms do not count either.
    """
    ours, theirs = stages_of(found), stages_of(wanted)
    if not (ours and theirs):
        return None
    if _begins_with_unknown_scores(found) or _begins_with_unknown_scores(wanted):
        known = min(len(ours), len(theirs))
        ours, theirs = ours[-known:], theirs[-known:]
    for have, want in zip_longest(ours, theirs):
        if have is None or want is None or have.command != want.command:
            chain = ", then ".join(each.command for each in theirs)
            return Difference(
                have.command if have else f"no {want.command}",
                want.command if want else f"no {have.command}",
                f"Use the same steps: {chain}.",
            )
        if gap := _setting_difference(have, want):
            return gap
        if have.digest != want.digest and not wanted.classes:
            remedy = f"Run {have.command} again with the same model."
            return Difference(f"{have.command}'s model {have.digest}", want.digest, remedy)
    return None


def require_fit(found: Lineage, name: str, wanted: Lineage, other: str, verb: str) -> None:
    """Refuse table `name` unless it was made as `other` was `verb` ("made", "trained")."""
    if gap := difference(found, wanted):
        raise EmotkError(
            f"{name} was made with {gap.found}, but {other} was {verb} with {gap.wanted}.\n"
            f"{gap.remedy}"
        )
