"""Spread the training and scoring of GMMs over many jobs, as statistics add up.

`train-ubm` becomes `acc-gmm-stats` on each shard and then `update-ubm`, once for each pass of EM.
`map-adapt` becomes `acc-gmm-stats` and `update-map`, and `score` is joined by `copy-table`. The
shards' files go to a folder `parts` beside the step's output. Any other step stays whole.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

from emotk.jobs.step_lists import AND, Job, QueuedStep, Submission

LARGE_FEATURES = 500_000_000
"""From this many bytes on, a pass of EM takes longer than a submission."""


def has_large_features(jobs: Sequence[Job]) -> bool:
    lists = {step[-2] for job in jobs for step in job if step[0] == "train-ubm"}
    for path in (Path(each) for each in lists if each.endswith(".scp")):
        archives = set(re.findall(r"^\S+ (.+\.h5):", path.read_text(encoding="utf-8"), re.M))
        if sum(Path(each).stat().st_size for each in archives) >= LARGE_FEATURES:
            return True
    return False


def _take(option: str, words: QueuedStep) -> tuple[str, QueuedStep]:
    """An option's value, and the other words."""
    at = words.index(option)
    return words[at + 1], words[:at] + words[at + 2 :]


def _part(output: str, *tags: object) -> str:
    path = Path(output)
    return str(path.parent / "parts" / ".".join(map(str, (path.stem, *tags))))


def _cut_list(path: str, count: int, output: str) -> list[str]:
    """Cut a list of utterances into at most `count` lists, and give their paths."""
    lines = Path(path).read_bytes().splitlines(keepends=True)
    count = min(count, len(lines))
    shards = [_part(output, "list", number + 1) for number in range(count)]
    for at, shard in enumerate(map(Path, shards)):
        shard.parent.mkdir(parents=True, exist_ok=True)
        shard.write_bytes(
            b"".join(lines[at * len(lines) // count : (at + 1) * len(lines) // count])
        )
    return shards


def _map_reduce(
    name: str, mappers: Sequence[QueuedStep], reducer: QueuedStep, output: str
) -> Iterator[Submission]:
    """Each mapper writes a part, from which the reducer makes the output."""
    parts = [_part(output, name, number + 1, "h5") for number in range(len(mappers))]
    yield Submission(name, [[[*step, part]] for step, part in zip(mappers, parts, strict=True)])
    yield Submission(f"{name}-sum", [[[*reducer, *parts, output]]], is_local=True)


def _train_ubm(step: QueuedStep, shards: int) -> Iterator[Submission]:
    passes, (*command, feats, ubm) = _take("--num-iters", step)
    lists = _cut_list(_take("--keys", step)[0], shards, ubm)
    models = [*(_part(ubm, number, "h5") for number in range(int(passes))), ubm]
    yield Submission("start", [[[*command, "--num-iters", "0", feats, models[0]]]])
    for number, model in enumerate(models[:-1], 1):
        mappers = [["acc-gmm-stats", "--keys", keys, model, feats] for keys in lists]
        yield from _map_reduce(f"em{number}", mappers, ["update-ubm", model], models[number])


def _split(step: QueuedStep, shards: int) -> Iterator[Submission]:
    match [] if AND in step else step:
        case ["train-ubm", *words] if {"--num-iters", "--keys"} <= set(words):
            yield from _train_ubm(step, shards)
        case ["map-adapt", *options, ubm, feats, labels, model]:
            lists = _cut_list(labels, shards, model)
            mappers = [["acc-gmm-stats", "--utt2label", each, ubm, feats] for each in lists]
            yield from _map_reduce("map", mappers, ["update-map", *options, ubm], model)
        case ["score", "--keys", keys, *words, scores]:
            mappers = [
                ["score", "--keys", each, *words] for each in _cut_list(keys, shards, scores)
            ]
            yield from _map_reduce(f"score-{Path(scores).stem}", mappers, ["copy-table"], scores)
        case _:
            yield Submission(Path(step[0]).name.strip("-"), [[step]])


def split_submission(whole: Submission, shards: int) -> Iterator[Submission]:
    """All jobs go forward together, so each pass of EM is one submission for all of them."""
    plans = [[each for step in job for each in _split(step, shards)] for job in whole.jobs]
    for number, parts in enumerate(zip_longest(*plans), 1):
        present = [each for each in parts if each]
        yield Submission(
            f"{whole.name}-{number}-{present[0].name}",
            [job for each in present for job in each.jobs],
            all(each.is_local for each in present),
        )
