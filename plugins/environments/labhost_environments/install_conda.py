"""Fills a prefix from conda packages that are at hand."""

import asyncio
import sys
import zipfile
from pathlib import Path

from .job import Job, Refusal

FAILURE = "The conda packages could not be installed"


def run(job: Job, files: list[str], layer: str, installer: str | None) -> None:
    if job.conda:
        listed = job.folder / "explicit.txt"
        listed.write_text("\n".join(["@EXPLICIT", *(Path(file).as_uri() for file in files)]))
        # The folder has to be there to be writable, so it is made an empty environment.
        Path(layer, "conda-meta").mkdir()
        Path(layer, "conda-meta", "history").touch()
        job.call([job.conda, "install", "--yes", "--prefix", layer, "--file", str(listed)], FAILURE)
        return
    if installer:
        zipfile.ZipFile(installer).extractall(job.folder / "installer")
        sys.path.insert(0, str(job.folder / "installer"))
    try:
        asyncio.run(_by_rattler(job, [Path(file) for file in files], layer))
    except Exception as error:
        raise Refusal(f"{FAILURE}: {error}") from None


async def _by_rattler(job: Job, files: list[Path], layer: str) -> None:
    from rattler import RepoDataRecord, install

    records = [await RepoDataRecord.from_package_archive(file) for file in files]
    await install(
        records, layer, job.folder / "conda", execute_link_scripts=True, show_progress=False
    )
