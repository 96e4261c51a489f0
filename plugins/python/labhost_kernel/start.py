import builtins
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from .bridge import Bridge
from .clients import refuse_other_clients
from .commands import report_failed_commands
from .errors import HostError
from .facade import build_host, name_for_pickle
from .inspection import answer
from .limits import spare_the_machine
from .network import hand_over_listeners, report_failed_connections
from .output import (
    keep_no_copy_of_output,
    never_drop_output,
    split_large_messages,
    survive_lone_surrogates,
)
from .refusals import refuser
from .script import run_scripts
from .shell import shell
from .streams import join_streams
from .tracebacks import hide_own_frames, show_thread_failures
from .widgets import keep_widgets_current
from .workers import equip_workers
from .written import track_files

_extensions: list[ModuleType] = []


def start(
    modules: dict[str, str],
    socket: str,
    token: str,
    network: dict[str, Any] | None,
    workspace: str,
    refusals: list[dict[str, str]],
    methods: list[dict[str, Any]],
    extensions: list[str],
    max_request_bytes: int,
    max_depth: int,
    max_rich_chars: int,
) -> None:
    # An interrupt reaches a cell's subprocesses only if the kernel leads their process group.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    # ipykernel sleeps so that output can overtake its reply. The host waits for both anyway.
    shell.kernel._execute_sleep = 0
    if network:
        hand_over_listeners(**network)
        report_failed_connections(shell, tuple(network["addresses"][0]))
    never_drop_output(shell.kernel)
    survive_lone_surrogates(shell.kernel.session)
    keep_no_copy_of_output(shell)
    join_streams(shell, modules["labhost_kernel.pipe_reader"])
    split_large_messages(shell.kernel, max_rich_chars)
    tracker = track_files(shell, workspace, refuser(refusals))
    refuse_other_clients(shell)
    spare_the_machine()
    hide_own_frames(shell)
    show_thread_failures(shell)
    report_failed_commands(shell)
    keep_widgets_current(shell)
    run_scripts(shell)

    bridge: dict[str, Any] = {
        "path": socket,
        "token": token,
        "max_request_bytes": max_request_bytes,
        "max_depth": max_depth,
    }
    for_workers = {"bridge": bridge, "methods": methods, "extensions": extensions}
    equip_workers(os.path.dirname(socket), modules, for_workers)
    host = build_host(Bridge(**bridge, answer=answer, tracker=tracker), methods)
    sys.modules["host"] = host
    names = {"host": host, "HostError": HostError}
    shell.push(names, interactive=False)
    # As builtins too, they survive `%reset` and `del host`.
    vars(builtins).update(names)

    for extension in extensions:
        with _reporting_faults(extension):
            _extensions.append(importlib.import_module(extension))


def install_extensions() -> None:
    for extension in _extensions:
        with _reporting_faults(extension.__name__):
            extension.install(sys.modules["host"])
    name_for_pickle(sys.modules["host"])


@contextmanager
def _reporting_faults(extension: str) -> Iterator[None]:
    """One plugin's fault must not cost every user their kernel. The first cell is told."""
    try:
        yield
    except Exception as error:
        print(f"The Python module {extension} failed to load: {error!r}", file=sys.stderr)
