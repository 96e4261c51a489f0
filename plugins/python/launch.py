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
# Loading the debugger takes a fifth of the start, and it would run code that is in no record.
modules["debugpy"] = None
app = importlib.import_module("ipykernel.kernelapp").IPKernelApp
importlib.import_module("ipykernel.debugger")
del modules["debugpy"]

init_control = app.init_control


def without_subshells(self: Any, context: Any) -> None:
    """ipykernel 7 otherwise passes each request and reply through a thread that routes them."""
    init_control(self, context)
    self.shell_channel_thread = None


# Patch: init_control.
app.init_control = without_subshells
runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)
