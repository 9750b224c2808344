import click

from emotk.cli._command import command
from emotk.cli._writing import write_and_count
from emotk.steps.transforms.select_frames import SelectFrames
from emotk.systems.on_tables import run_step
from emotk.tables.io import read_table


@command("select-frames prosody.h5 mfcc.h5 voiced-mfcc.h5")
@click.argument("guide")
@click.argument("feats")
@click.argument("out")
def main(guide: str, feats: str, out: str) -> None:
    """Keep the frames of FEATS at the times that GUIDE has, such as its voiced ones.

    A frame is kept if the frame of GUIDE whose middle is nearest to its own was not dropped.
    """
    tables = [read_table(feats), read_table(guide)]
    selected = run_step(SelectFrames.node_for(*tables), tables, in_order=True, allows_extra=True)
    write_and_count(out, selected)
