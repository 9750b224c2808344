import logging
from collections.abc import Iterator, Sequence
from functools import partial

import click

from emotk.audio.batch import map_clips
from emotk.cli._command import audio_options, command, threads_option
from emotk.corpora.loading import load_corpus
from emotk.errors import counted
from emotk.systems.adaptation import LEAST_UNLABELLED, HeldOut, adapt
from emotk.systems.adaptation_audio import LinearSystem, read_examples
from emotk.systems.packing import pack, read_system
from emotk.tables.lists import refuse_ratings
from emotk.tables.model_file import write_model

log = logging.getLogger(__name__)


def _recall_table(result: HeldOut, classes: Sequence[str]) -> Iterator[str]:
    decisions, width = (result.before, result.after), max(map(len, [*classes, "average"]))

    def line(name: str, count: int, recalls: Sequence[float]) -> str:
        return f"{name:<{width}}  {count:>6}" + "".join(f"  {each:>6.3f}" for each in recalls)

    yield f"Held-out recall, on {result.protocol}:"
    yield f"{'':<{width}}  labels  before   after"
    for at, name in enumerate(classes):
        if (own := result.truth == at).any():
            yield line(name, own.sum(), [(each[own] == at).mean() for each in decisions])
    yield line("average", len(result.truth), [result.average_recall(each) for each in decisions])


@command("adapt-model system.h5 calls.csv adapted.h5")
@audio_options
@threads_option
@click.argument("model")
@click.argument("corpus")
@click.argument("out")
def main(
    channel: int | None, skip_bad: bool, threads: int, model: str, corpus: str, out: str
) -> None:
    """Adapt a classic or encoder model, or starter, to your own audio.

    CORPUS is a table, a folder, a data directory or a wav.scp, with labels for all, some or none of
    it. Labels may name new classes. With labels it prints the held-out result before and after.
    OUT holds no audio, key or speaker.
    """
    nodes, data = read_system(model).nodes, load_corpus(corpus)
    refuse_ratings(data.columns.get("label", {}).values(), corpus)
    system = LinearSystem(nodes)
    map_audio = partial(
        map_clips, channel=channel, skip_bad=skip_bad, threads=threads, forks=system.forks
    )
    adapted = adapt(system, read_examples(system, data, map_audio))
    write_model(out, pack(adapted.system))

    segments = counted(adapted.unlabelled, "unlabelled segment")
    if adapted.shares:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in adapted.shares.items())
        click.echo(f"Rough shares of the classes in {segments}: {shares}")
    elif adapted.unlabelled:
        log.warning("left out %s, since it takes %d to learn from", segments, LEAST_UNLABELLED)
    if adapted.held_out:
        classes = adapted.system.nodes[-1].file.lineage.classes
        click.echo("\n".join(_recall_table(adapted.held_out, classes)))
    else:
        click.echo("There is no held-out result without labels. Label 20 or more clips to get one.")
