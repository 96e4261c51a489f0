"""Makes a cell of each message from a widget that may run the user's code.

A comm's id is new in every run, so the cell names it by the statement that opened it. The same
cell then works in a replay, and in a script that has only some of the statements.
"""

import base64
import builtins
import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from .flow.recorder import Recorder
from .flow.syntax import COMM_RECEIVER
from .shell import kernel, tell_host

Message = dict[str, Any]
KINDS = ("comm_open", "comm_msg", "comm_close")
REOPEN, CONTROL = "labhost.reopen_widgets", "jupyter.widget.control"


class Comms:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._manager = kernel.comm_manager
        self._names: dict[str, str] = {}
        # By name, the comm's id and the step that opened it. A target has only the step.
        self._known: dict[str, tuple[str, int | None]] = {}
        self._runs: Counter[str] = Counter()
        self._statement: int | None = -1
        self._count = 0

    def note_comm(self, comm: Any) -> None:
        step = self._recorder.statement_step
        number, code = (step.number, step.code or "") if step else (None, "")
        key = hashlib.sha256(code.encode(errors="replace")).hexdigest()[:8]
        if number != self._statement:
            self._statement, self._count = number, 0
            self._runs[key] += 1
        self._count += 1
        name = f"{key}-{self._count}#{self._runs[key]}" if comm.primary else comm.comm_id
        self._names[comm.comm_id] = name
        self.note(name, comm.comm_id)
        self.note(name.partition("#")[0], comm.comm_id)

    def note(self, name: str, comm_id: str) -> None:
        self._known[name] = comm_id, self._recorder.keep_running_step()

    def behind(self, name: str) -> tuple[Any, int | None]:
        """What handles a message, and the step that set that up."""
        comm_id, step = self._find(name)
        comm = self._manager.comms.get(comm_id)
        handlers = [comm._msg_callback, comm._close_callback] if comm else []
        return (*handlers, self._manager.targets.get(name)), step

    def offer(self, kind: str, stream: Any, identities: Any, message: Message) -> None:
        content = message["content"]
        if content.get("target_name") == REOPEN:
            _reopen_widgets()
        elif self._runs_no_code(kind, content):
            getattr(self._manager, kind)(stream, identities, message)
        else:
            tell_host("labhost_comm", {"code": self._code_for(kind, message)})

    def receive(
        self,
        name: str,
        data: Any,
        kind: str = "comm_msg",
        buffers: Sequence[str] = (),
        metadata: Message | None = None,
        comm_id: str | None = None,
    ) -> None:
        """`name` is a comm's, or for `comm_open` a target's."""
        __tracebackhide__ = True
        if step := self._recorder.statement_step:
            step.marks.add("widget")
            self._recorder.keep_running_step()
        content = {"comm_id": comm_id or self._find(name)[0], "target_name": name, "data": data}
        if not comm_id and content["comm_id"] not in self._manager.comms:
            raise LookupError(f"No statement has made the widget {name}.")
        message = {
            **kernel.get_parent(),
            "msg_type": kind,
            "content": content,
            "metadata": metadata or {},
            "buffers": [memoryview(base64.b64decode(each)) for each in buffers],
        }
        getattr(self._manager, kind)(None, None, message)

    def _find(self, name: str) -> tuple[str, int | None]:
        """A script runs a statement once, however often the session had."""
        return self._known.get(name) or self._known.get(name.partition("#")[0], ("", None))

    def _runs_no_code(self, kind: str, content: Message) -> bool:
        if kind == "comm_open":
            return content.get("target_name") not in self._manager.targets.keys() - {CONTROL}
        comm = self._manager.comms.get(content.get("comm_id"))
        if not comm or comm.target_name == CONTROL:
            return True
        if kind == "comm_close":
            return comm._close_callback is None
        data = content.get("data") or {}
        widget = getattr(comm._msg_callback, "__self__", None)
        # The page tells an Output widget what it has just been shown.
        is_echo = data.get("method") == "update" and data["state"].keys() == {"outputs"}
        is_unheard = is_echo and "outputs" not in getattr(widget, "_trait_notifiers", ["outputs"])
        return comm.target_name == "jupyter.widget" and (
            data.get("method") == "request_state" or is_unheard
        )

    def _code_for(self, kind: str, message: Message) -> str:
        content, opens = message["content"], kind == "comm_open"
        name = content["target_name"] if opens else self._names[content["comm_id"]]
        given = {
            "kind": kind != "comm_msg" and kind,
            "comm_id": opens and content["comm_id"],
            "metadata": message["metadata"],
            "buffers": [base64.b64encode(each).decode() for each in message["buffers"]],
        }
        named = "".join(f", {key}={value!r}" for key, value in given.items() if value)
        return f"# From a widget.\n{COMM_RECEIVER}({name!r}, {content.get('data', {})!r}{named})"


def _reopen_widgets() -> None:
    module = sys.modules.get("ipywidgets.widgets.widget")
    for comm in list(kernel.comm_manager.comms.values()) if module else ():
        widget = getattr(comm._msg_callback, "__self__", None)
        if module and isinstance(widget, module.Widget):
            state, paths, buffers = module._remove_buffers(widget.get_state())
            comm.publish_msg(
                "comm_open",
                data={"state": state, "buffer_paths": paths},
                metadata={"version": module.__protocol_version__},
                buffers=buffers,
                target_name=comm.target_name,
            )


def record_comms(recorder: Recorder) -> None:
    comms, manager = Comms(recorder), kernel.comm_manager
    register_comm, register_target = manager.register_comm, manager.register_target

    def noting_comm(comm: Any) -> Any:
        comms.note_comm(comm)
        return register_comm(comm)

    def noting_target(name: str, handler: Any) -> None:
        comms.note(name, "")
        register_target(name, handler)

    def offering(kind: str) -> Callable[..., None]:
        return lambda *request: comms.offer(kind, *request)

    # Patch: register_comm, register_target, shell_handlers.
    manager.register_comm, manager.register_target = noting_comm, noting_target
    kernel.shell_handlers.update({kind: offering(kind) for kind in KINDS})
    vars(builtins)[COMM_RECEIVER] = comms.receive
    recorder.variables.behind_comm = comms.behind
