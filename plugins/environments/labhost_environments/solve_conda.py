"""Finds the conda packages that meet some specs, with the user's own solver if there is one."""

import asyncio
import json
from typing import Any

from .job import Job, Refusal

DEFAULTS = ["https://repo.anaconda.com/pkgs/main", "https://repo.anaconda.com/pkgs/r"]
FAILURE = "The conda packages cannot be installed together"


def run(job: Job, specs: list[str], channels: list[str]) -> list[dict[str, Any]]:
    if option := next((each for each in specs + channels if each.startswith("-")), None):
        raise Refusal(f'"{option}" is an option, and no package or channel.', "invalid_input")
    named = [spec.rpartition("::")[0] for spec in specs if "::" in spec]
    users = [] if "nodefaults" in channels else job.channels
    # Bioconda's packages are built on conda-forge's, which have to come first.
    wanted = [*channels, *users, *named]
    if "bioconda" in wanted and "conda-forge" not in wanted:
        wanted.insert(0, "conda-forge")
    urls = list(dict.fromkeys(url for each in wanted for url in _urls(job, each)))
    specs = [_with_url(job, spec) for spec in specs]
    records = (
        _by_program(job, specs, urls) if job.conda else asyncio.run(_by_rattler(job, specs, urls))
    )
    keys = ("name", "version", "build", "url", "sha256")
    return [
        {**{key: each.get(key) for key in keys}, "depends": each.get("depends") or []}
        for each in records
    ]


def _urls(job: Job, channel: str) -> list[str]:
    if channel in ("defaults", "nodefaults"):
        return DEFAULTS if channel == "defaults" else []
    return [channel if "://" in channel else f"{job.channel_alias.rstrip('/')}/{channel}"]


def _with_url(job: Job, spec: str) -> str:
    channel, _, rest = spec.rpartition("::")
    return f"{_urls(job, channel)[0]}::{rest}" if channel else spec


def _by_program(job: Job, specs: list[str], urls: list[str]) -> list[dict[str, Any]]:
    argv = [str(job.conda), "create", "--dry-run", "--yes", "--prefix", str(job.folder / "solved")]
    argv += ["--override-channels", *(f"--channel={url}" for url in urls), *specs]
    try:
        actions = json.loads(job.call([*argv, "--json"], FAILURE))["actions"]
    except Refusal:
        # Only in words does it say which packages conflict.
        job.call([*argv, "--quiet"], FAILURE)
        raise
    # Its cache is empty, so it would fetch them all.
    return list(actions["FETCH"])


async def _by_rattler(job: Job, specs: list[str], urls: list[str]) -> list[dict[str, Any]]:
    from rattler import Gateway, VirtualPackage, solve

    gateway = Gateway(cache_dir=job.folder / "conda")
    try:
        records = await solve(urls, specs, gateway, virtual_packages=VirtualPackage.detect())
    except Exception as error:
        raise Refusal(f"{FAILURE}:\n{str(error)[:3000]}") from None
    return [{**json.loads(each.to_json()), "url": each.url} for each in records]
