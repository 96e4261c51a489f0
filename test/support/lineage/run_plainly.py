"""Runs programs with no labhost. Each line of stdin has code and inputs, and gets the outputs."""

import json
import os
import sys
import tempfile
from pathlib import Path

for request in map(json.loads, sys.stdin):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in request["inputs"].items():
            Path(name).write_text(text)
        exec(request["code"], {"__name__": "__main__"})
        print(json.dumps({path.name: path.read_text() for path in Path().glob("out*")}), flush=True)
