"""Label Studio's CSV export, whose label cell lists a file's labelled regions as JSON."""

import json
from dataclasses import replace

from emotk.corpora.manifest.columns import ManifestRow
from emotk.errors import EmotkError, excerpt


def _regions(record: ManifestRow) -> list[ManifestRow]:
    cell = record.cells.get("label", "")
    if not cell.startswith(("[{", '["', '{"')):
        return [record]
    try:
        regions = []
        for region in json.loads(cell):
            (label,) = region["labels"]
            cells = {"start": "", "label": label.strip(), "channel": str(region.get("channel", 0))}
            start, end = float(region["start"]), float(region["end"])
            regions.append(replace(record, cells=record.cells | cells, start=start, end=end))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise EmotkError(
            f"{record.where}: the label {excerpt(cell)} is JSON, but not a list of regions that "
            "each have a start, an end and one label."
        ) from None
    return regions


def with_regions(records: list[ManifestRow]) -> list[ManifestRow]:
    """Give each region a row. Rows with an ordinary label stay as they are."""
    regions = [region for record in records for region in _regions(record)]
    # Label Studio writes channel 0 also when it shows all channels as one.
    channels = {region.cells.get("channel", "0") for region in regions}
    if "channel" not in records[0].cells and channels == {"0"}:
        for region in regions:
            region.cells.pop("channel", None)
    return regions
