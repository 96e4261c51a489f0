from __future__ import annotations

import asyncio
import json
import os
import sys
from pathlib import Path

from . import entrance
from .files import Files
from .keeper import Keeper
from .link import Link, Refusal
from .trees import Trees


async def serve_files() -> None:
    link = Link(Files(Trees()).handlers)
    await link.serve(*await entrance.own_streams())


def describe(folders: dict[str, str], mounts: list[str]) -> dict[str, object]:
    """Makes the session's folders, and says where they really are."""
    real = {name: os.path.realpath(os.path.expanduser(path)) for name, path in folders.items()}
    given = [os.path.realpath(os.path.expanduser(path)) for path in mounts]
    guarded = [os.path.realpath(Path.home()), real["root"] + "/agent"]
    for path in (real["workspace"], *given):
        is_own = path.startswith(real["root"] + "/") and "/workspaces/" not in path
        if is_own or any(f"{each}/".startswith(path.rstrip("/") + "/") for each in guarded):
            raise Refusal(f"{path} holds the home folder, or labhost's own. Name a folder of data.")
    for path in given:
        if not os.path.exists(path):
            raise Refusal(f"The mount {path} does not exist.")
    os.makedirs(real["workspace"], exist_ok=True)
    return {**real, "mounts": given}


def main(mode: str, argument: str = "") -> None:
    if mode == "describe":
        print(json.dumps(describe(**json.loads(argument))))
    elif mode == "files":
        asyncio.run(serve_files())
    elif mode == "keep":
        asyncio.run(Keeper.run(Path(argument)))
    else:
        entrance.join(argument)


try:
    main(*sys.argv[1:])
except Refusal as refusal:
    sys.exit(refusal.message)
# A thread may still be hashing a file.
sys.stdout.flush()
os._exit(0)
