"""The steps of building an environment. Each is a module with `run`, in a sandbox of its own."""

import importlib
import json
import os
import sys
from pathlib import Path

from .job import Job, Refusal


def main() -> None:
    folder, step = Path(sys.argv[1]), sys.argv[2]
    request = json.loads((folder / "request.json").read_text())
    job = Job(folder, request["conda"], **request["sources"])
    try:
        answer = importlib.import_module(f"{__name__}.{step}").run(job, **request["input"])
    except Refusal as refusal:
        answer = {"error": {"code": refusal.code, "message": refusal.message}}
    (folder / "answer.json").write_text(json.dumps(answer))
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
