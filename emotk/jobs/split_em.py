"""Spread the training and scoring of GMMs over many jobs, as their statistics can be summed.

`train-ubm` becomes `acc-gmm-stats` on each shard and then `update-ubm`, once for each pass of EM.
`map-adapt` becomes `acc-gmm-stats` and `update-map`. Its model is run by `score` on each shard, and
`copy-table` joins the scores. The shards' files go to a folder `parts` beside the step's output.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from emotk.jobs.step_lists import AND, Job, QueuedStep, Submission

LARGE_FEATURES = 500_000_000
"""From this many bytes on, a pass of EM takes longer than a submission."""
_READING_OPTIONS = ("--utt2spk", "--num-threads")
"""Those that go to acc-gmm-stats, which reads the features."""

Parser = Callable[[QueuedStep], tuple[dict[str, str], list[str]]]
"""Gives a step's options by name, and its arguments, as its command would read them."""


def has_large_features(jobs: Sequence[Job]) -> bool:
    words = {word for job in jobs for step in job if step[0] == "train-ubm" for word in step}
    for path in (Path(each) for each in words if each.endswith(".scp") and Path(each).is_file()):
        archives = set(re.findall(r"^\S+ (.+\.h5):", path.read_text(encoding="utf-8"), re.M))
        if sum(Path(each).stat().st_size for each in archives) >= LARGE_FEATURES:
            return True
    return False


def _step(command: str, options: Mapping[str, str], *arguments: str) -> QueuedStep:
    return [command, *(f"{name}={value}" for name, value in options.items()), *arguments]


def _part(output: str, *tags: object) -> str:
    path = Path(output)
    return str(path.parent / "parts" / ".".join(map(str, (path.stem, *tags))))


def _cut_list(path: str, count: int, output: str) -> Iterator[str]:
    """Cut a list of utterances into at most `count` lists, and give their paths."""
    lines = Path(path).read_bytes().splitlines(keepends=True)
    count = min(count, len(lines))
    for at in range(count):
        shard = Path(_part(output, "list", at + 1))
        shard.parent.mkdir(parents=True, exist_ok=True)
        first, end = at * len(lines) // count, (at + 1) * len(lines) // count
        shard.write_bytes(b"".join(lines[first:end]))
        yield str(shard)


def _map_reduce(name: str, mappers: Job, reducer: QueuedStep, output: str) -> Iterator[Submission]:
    """Each mapper writes a part, from which the reducer makes the output."""
    parts = [_part(output, name, number + 1, "h5") for number in range(len(mappers))]
    yield Submission(name, [[[*step, part]] for step, part in zip(mappers, parts, strict=True)])
    yield Submission(f"{name}-sum", [[[*reducer, *parts, output]]], is_local=True)


def _split_job(job: Job, shards: int, parse: Parser) -> Iterator[Submission]:
    gmms = set()  # other models may normalise by speaker, so their scores cannot be sharded
    for step in job:
        may_split = step[0] in ("train-ubm", "map-adapt", "score") and AND not in step
        options, arguments = parse(step) if may_split else ({}, [])
        reading = {name: options[name] for name in _READING_OPTIONS if name in options}
        match step[0], options, arguments:
            case "train-ubm", {"--keys": keys, "--num-iters": passes}, [feats, ubm]:
                lists = [reading | {"--keys": each} for each in _cut_list(keys, shards, ubm)]
                models = [*(_part(ubm, number, "h5") for number in range(int(passes))), ubm]
                start = _step("train-ubm", options | {"--num-iters": "0"}, feats, models[0])
                yield Submission("start", [[start]])
                for at, model in enumerate(models[:-1], 1):
                    mappers = [_step("acc-gmm-stats", each, model, feats) for each in lists]
                    yield from _map_reduce(f"em{at}", mappers, ["update-ubm", model], models[at])
            case "map-adapt", _, [ubm, feats, labels, model]:
                gmms.add(model)
                lists = [reading | {"--utt2label": e} for e in _cut_list(labels, shards, model)]
                mappers = [_step("acc-gmm-stats", each, ubm, feats) for each in lists]
                adapting = {name: options[name] for name in options if name not in reading}
                yield from _map_reduce("map", mappers, _step("update-map", adapting, ubm), model)
            case "score", {"--keys": keys}, [model, feats, scores] if model in gmms:
                lists = [options | {"--keys": each} for each in _cut_list(keys, shards, scores)]
                mappers = [_step("score", each, model, feats) for each in lists]
                name = f"score-{Path(scores).stem}"
                yield from _map_reduce(name, mappers, ["copy-table"], scores)
            case _:
                yield Submission(Path(step[0]).name.strip("-"), [[step]])


def split_submission(whole: Submission, shards: int, parse: Parser) -> Iterator[Submission]:
    """All jobs advance together, so each pass of EM is one submission for all of them."""
    plans = [_split_job(job, shards, parse) for job in whole.jobs]
    for number, parts in enumerate(zip_longest(*plans), 1):
        present = [each for each in parts if each]
        name, jobs = f"{whole.name}-{number}-{present[0].name}", [each.jobs for each in present]
        yield Submission(name, list(chain(*jobs)), all(each.is_local for each in present))
