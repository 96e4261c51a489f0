"""Joins the recorder to IPython, to the host's calls and to Python's audit events."""

import ast
import builtins
import linecache
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..bridge import Bridge
from ..chance import Chance
from ..errors import HostError
from ..files.paths import tracked
from ..files.relay import Relay
from ..files.supervised import SupervisedTracker
from ..files.tracker import Tracker
from ..files.watched import AUDIT_EVENTS, WatchedTracker
from ..inspection import TOPICS, answer
from ..refusals import NAMING_EVENTS, refuser
from ..shell import shell
from .recorder import Recorder
from .restore import OUTSIDE_EVENTS, Restorer
from .snapshots import Snapshots
from .statements import LOOP_END, REST, TURNS, CellText, Statement

Message = dict[str, Any]
KEEP_INPUT, KEEP_SNAPSHOT = "kernel.keep_input", "kernel.keep_snapshot"


def follow_data(
    workspace: str,
    bridge: dict[str, Any],
    methods: list[dict[str, Any]],
    refusals: list[dict[str, str]],
    for_supervisor: dict[str, Any],
    is_sandboxed: bool,
    chance: Chance,
) -> tuple[Recorder, Bridge, Bridge]:
    """Returns the recorder, the bridge whose calls it hears of, and one for labhost's own."""
    effects = {method["name"]: method["effect"] for method in methods}
    reading = {name for name, effect in effects.items() if effect == "read"}
    scratch = os.path.dirname(bridge["path"])
    relay = Relay(scratch)
    request = {"type": "host_call", "id": 0, "token": bridge["token"], "method": KEEP_INPUT}
    keeping = {"socket": bridge["path"], "keep_request": KEEP_INPUT in effects and request}
    tracker = _tracker_for(workspace, {**for_supervisor, **keeping})
    snapshots = Snapshots(scratch, reading)
    recorder = Recorder(tracker, relay, snapshots, chance, scratch)
    restorer = Restorer(recorder, workspace, reading)

    own = Bridge(**bridge, answer=answer, around=lambda _method, _input, exchange: exchange())
    if KEEP_INPUT in effects:
        tracker.keep = lambda path: _quietly(lambda: own.call(KEEP_INPUT, {"path": path}))
    if KEEP_SNAPSHOT in effects and is_sandboxed:
        snapshots.keep = lambda facts: own.call(KEEP_SNAPSHOT, facts)

    def around(method: str, given: Message, exchange: Callable[[], Message]) -> Message:
        if recorder.is_forked:
            return relay.around(method, given, exchange)
        if restorer.answers is not None:
            return restorer.answer(method, given, exchange)
        tracker.catch_up()
        if effects.get(method) not in ("read", "store") and type(given.get("path")) is str:
            tracker.before_overwrite(tracked(os.path.join(workspace, given["path"]), workspace))
        reply: Message = {}
        try:
            reply = exchange()
            return reply
        finally:
            tracker.after_host_call(method, reply.get("observed", ()))

    def after_fork() -> None:
        recorder.is_forked = True
        tracker.after_fork()

    _hear_audit_events(refuser(refusals), tracker, restorer)
    _record_statements(recorder)
    os.register_at_fork(after_in_child=after_fork)
    TOPICS.update(files=recorder.report, restore=restorer.restore)
    return recorder, Bridge(**bridge, answer=answer, around=around), own


def _tracker_for(workspace: str, settings: dict[str, Any]) -> Tracker:
    if descriptor := os.environ.pop("SUPERVISOR_CHANNEL", None):
        supervised = SupervisedTracker(workspace, int(descriptor), settings)
        if supervised.can_see():
            return supervised
        supervised.stop()
    return WatchedTracker(workspace)


def _quietly(call: Callable[[], object]) -> None:
    """An input that could not be kept is a gap in the lineage, and no fault of the code's."""
    with suppress(HostError):
        call()


def _hear_audit_events(
    refuse: Callable[[str, tuple[Any, ...]], None], tracker: Tracker, restorer: Restorer
) -> None:
    watched = tracker if isinstance(tracker, WatchedTracker) else None
    heard = frozenset({*NAMING_EVENTS, *OUTSIDE_EVENTS, *(AUDIT_EVENTS if watched else ())})

    # It runs even for each `id()`, and Python calls a plain function far faster than a method.
    def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in heard:
            return
        if event in NAMING_EVENTS:
            refuse(event, arguments)
        if event in OUTSIDE_EVENTS:
            restorer.on_audit(event, arguments)
        if watched and event in AUDIT_EVENTS:
            watched.on_audit(event, arguments)

    sys.addaudithook(on_audit)


def _record_statements(recorder: Recorder) -> None:
    run_nodes = shell.run_ast_nodes

    async def run_each(
        nodes: list[ast.stmt], name: str, interactivity: str = "last_expr", **options: Any
    ) -> bool:
        result = options.get("result")
        if not recorder.is_ready or not result:
            return bool(await run_nodes(nodes, name, interactivity, **options))
        text = CellText(result.info.raw_cell, "".join(linecache.getlines(name)), name)
        for node in nodes:
            statement = Statement(node, text)
            shown = interactivity if node is nodes[-1] or interactivity == "all" else "none"
            with recorder.recording(statement) as recording:
                if await run_nodes([statement.to_run], name, shown, **options):
                    recording.error = type(result.error_in_exec or result.error_before_exec)
                    return True
        return False

    # Patch: run_ast_nodes. No public hook comes between a cell's statements.
    shell.run_ast_nodes = run_each
    vars(builtins).update({TURNS: recorder.turns, REST: recorder.rest, LOOP_END: recorder.end_loop})
    shell.events.register("pre_run_cell", recorder.on_cell_start)
    shell.events.register("post_run_cell", recorder.on_cell_end)
