import hashlib
import http.client
import logging
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import IO

import click

from emotk import __version__, files
from emotk.cli._command import command
from emotk.errors import EmotkError, counted
from emotk.parallel import progress

log = logging.getLogger(__name__)
_TIMEOUT_SECONDS = 60


def _download(url: str, file: IO[bytes]) -> str:
    """Give the MD5 of what was fetched, which is the checksum that Zenodo publishes."""
    digest = hashlib.md5(usedforsecurity=False)
    try:
        request = urllib.request.Request(url, headers={"User-Agent": f"emotk/{__version__}"})
        with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            for block in progress(iter(partial(response.read, 2**20), b""), unit="MiB"):
                digest.update(block)
                file.write(block)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise EmotkError(
            f"cannot download {url}: {getattr(error, 'reason', error)}.\n"
            "Fetch and unpack it by other means, and give the recipe --corpus FOLDER."
        ) from None
    return digest.hexdigest()


@command("fetch-corpus https://zenodo.org/record/7447302/files/emodb.zip corpora/emodb")
@click.option("--md5", metavar="HEX", help="Refuse a download that has another checksum.")
@click.argument("url")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def main(md5: str | None, url: str, folder: Path) -> None:
    """Download a zip file and unpack it into DIR, which appears only when it is whole."""
    with (
        files.publish_folder(folder) as temporary,
        tempfile.TemporaryFile(dir=temporary) as download,
    ):
        found = _download(url, download)
        if md5 and found != md5.lower():
            raise EmotkError(
                f"{url} gave a file whose MD5 is {found}, not {md5}.\n"
                "Try again, or fetch and unpack it yourself, and give the recipe --corpus FOLDER."
            )
        try:
            with zipfile.ZipFile(download) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if size > shutil.disk_usage(temporary).free:
                    raise EmotkError(f"{url} unpacks to {size / 1e9:,.1f} GB: more than is free.")
                # zipfile keeps every member inside the folder, and makes no links.
                archive.extractall(temporary)
                log.info("%s", counted(len(archive.infolist()), "file"))
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
            raise EmotkError(f"{url} did not give a whole zip file. Try again.") from None
