"""Starts ipykernel as `python -m ipykernel_launcher` does, without the parts that no host uses."""

import sys

# The workspace's own files must not stand in for the kernel's modules.
if sys.path[0] == "":
    del sys.path[0]

import gc
import importlib
import runpy
from typing import Any

# Nearly all that a start makes is kept. The loader turns this on again.
gc.disable()

modules: dict[str, Any] = sys.modules
# Patch: debugpy. It takes a fifth of the start to load, and would run code that is in no record.
modules["debugpy"] = None
importlib.import_module("ipykernel.kernelapp")
importlib.import_module("ipykernel.debugger")
del modules["debugpy"]

runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)
