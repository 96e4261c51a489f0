import builtins
import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from .chance import record_chance
from .clients import refuse_other_clients
from .commands import report_failed_commands
from .comms import record_comms
from .conda import Activation, take_over_magics
from .errors import HostError
from .facade import build_host, name_for_pickle
from .files import programs
from .flow.install import follow_data
from .inspection import SUMMARIES, TOPICS
from .limits import limit_resources
from .network import report_failed_connections
from .output import keep_output_whole
from .overhead import cut_overhead
from .processor import describe_processor
from .prompts import ask_through_host
from .r import Setup, offer_r
from .script import run_scripts
from .shell import shell, tell_host
from .streams import join_streams
from .tracebacks import hide_own_frames, show_thread_failures
from .widgets import keep_widgets_current
from .workers import set_up_workers

_extensions: list[ModuleType] = []


def start(
    modules: dict[str, str],
    socket: str,
    token: str,
    network: dict[str, Any] | None,
    workspace: str,
    refusals: list[dict[str, str]],
    is_sandboxed: bool,
    methods: list[dict[str, Any]],
    extensions: list[str],
    max_request_bytes: int,
    max_depth: int,
    max_rich_chars: int,
    activation: dict[str, Any],
    seed: str,
    r: dict[str, Any],
) -> None:
    # An interrupt reaches a cell's subprocesses only if the kernel leads their process group.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    cut_overhead()
    if network:
        importlib.import_module("labhost_handover").hand_over_listeners(**network)
        report_failed_connections(shell, tuple(network["addresses"][0]))
    join_streams(modules["labhost_kernel.pipe_reader"])
    keep_output_whole(max_rich_chars)
    limit_resources()
    hide_own_frames()
    show_thread_failures()
    report_failed_commands()
    keep_widgets_current()
    activate = Activation().activate
    activate(**activation)
    tell_host("labhost_boot", describe_processor())
    take_over_magics()
    chance = record_chance(seed)
    TOPICS.update(
        activate=activate, repeat=chance.repeat, programs=programs.find, difference=_difference
    )

    bridge: dict[str, Any] = {
        "path": socket,
        "token": token,
        "max_request_bytes": max_request_bytes,
        "max_depth": max_depth,
    }
    for_workers = {"bridge": bridge, "methods": methods, "extensions": extensions}
    set_up_workers(os.path.dirname(socket), modules, for_workers)
    for_supervisor = {
        "paths_source": modules["labhost_kernel.files.paths"],
        "proxy_ports": [port for _, port in network["addresses"]] if network else [],
    }
    recorder, connection, own_connection = follow_data(
        workspace, bridge, methods, refusals, for_supervisor, is_sandboxed, chance
    )
    run_scripts(recorder)
    record_comms(recorder)
    offer_r(
        Setup(
            r["source"],
            r["user_libraries"],
            chance.initial("R", 31),
            methods,
            recorder,
            connection,
            own_connection,
        )
    )
    refuse_other_clients()
    ask_through_host(connection)
    host = build_host(connection, methods)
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
            SUMMARIES.update(getattr(extension, "SUMMARIES", {}))
            if hasattr(extension, "install"):
                extension.install(sys.modules["host"])
    name_for_pickle(sys.modules["host"])


def _difference(**files: str) -> dict[str, Any]:
    """Only a replay needs it, so no other kernel's start pays for it."""
    from .difference import measure

    return measure(**files)


@contextmanager
def _reporting_faults(extension: str) -> Iterator[None]:
    """One plugin's fault must not cost every user their kernel. The first cell is told."""
    try:
        yield
    except Exception as error:
        print(f"The Python module {extension} failed to load: {error!r}", file=sys.stderr)
