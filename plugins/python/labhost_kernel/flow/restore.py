"""Carries out the host's plan for bringing variables back."""

import ast
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from IPython.utils.capture import capture_output

from ..errors import HostError
from ..files.paths import tracked
from ..shell import shell
from .calls import remember_functions
from .namespace import is_in_r
from .recorder import Recorder
from .snapshots import load

Plan = dict[str, Any]
WRITES = os.O_WRONLY | os.O_RDWR
# The audit events that reach outside the kernel. The first ones do if their file is the user's.
FILE_EVENTS = frozenset({"open", "os.remove", "os.rename", "os.truncate"})
OUTSIDE_EVENTS = FILE_EVENTS | {"os.system", "subprocess.Popen", "socket.getaddrinfo"}


class OutsideEffect(BaseException):
    """Not an `Exception`, which the step's own code might catch."""


class Restorer:
    """Only steps that did nothing outside are run again. This stops one that now tries to."""

    def __init__(self, recorder: Recorder, workspace: str, repeatable_calls: set[str]) -> None:
        self._recorder = recorder
        self._namespace = recorder.namespace
        self._workspace = workspace
        self._repeatable_calls = repeatable_calls
        # The tape's answers for the step that is being run again.
        self.answers: list[dict[str, Any]] | None = None
        self._guarded_thread: int | None = None

    def restore(self, before: int, wanted: dict[str, list[int]], items: list[Plan]) -> Plan:
        """`wanted` has the steps behind each variable, for its lineage."""
        with self._namespace.holding(any(map(is_in_r, wanted)) or _has_r(items)):
            return self._restore(before, wanted, items)

    def _restore(self, before: int, wanted: dict[str, list[int]], items: list[Plan]) -> Plan:
        with _quietly():
            values, failures = self._run(items, set(wanted))
        verdicts: dict[str, Any] = {}
        for name, steps in wanted.items():
            if name in failures or name not in values:
                verdicts[name] = {"failure": failures.get(name, "Its steps did not bind it.")}
                continue
            self._namespace[name] = values[name]
            step = self._recorder.new_step()
            step.needs, step.restored_from = set(steps), before
            self._recorder.bind(name, step)
            with suppress(Exception):
                step.digests[name] = self._namespace.digest(name)
            verdicts[name] = {"digest": step.digests.get(name)}
        return {"verdicts": verdicts}

    def answer(self, method: str, given: object, exchange: Callable[[], Any]) -> dict[str, Any]:
        answers = self.answers or []
        taped = next((it for it in answers if it["method"] == method and it["args"] == given), None)
        if taped:
            answers.remove(taped)
            return dict(taped["outcome"])
        if method in self._repeatable_calls:
            return dict(exchange())
        raise OutsideEffect(f"make a call of {method} that the tape does not hold")

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if threading.get_ident() != self._guarded_thread:
            return
        if event not in FILE_EVENTS:
            raise OutsideEffect("start a program, or connect to a server")
        if isinstance(arguments[0], int) or (event == "open" and not arguments[2] & WRITES):
            return
        path = tracked(os.path.abspath(os.fsdecode(arguments[0])), self._workspace)
        is_cache = "__pycache__" in str(arguments[0]) or "/.cache/" in (path or "")
        if path and not is_cache:
            raise OutsideEffect(f"change {path}")

    def _run(self, items: list[Plan], wanted: set[str]) -> tuple[dict[str, Any], dict[str, str]]:
        """In the kernel's own namespace, so that functions get it for their globals."""
        namespace, failures = self._namespace, dict[str, str]()
        before = dict(namespace)
        bound = self._recorder.variables.history.binders.keys() - {"__file__"}
        for name in before.keys() & {*wanted, *bound, *filter(is_in_r, before)}:
            del namespace[name]
        try:
            for item in items:
                if served := wanted.intersection(item["serves"]) - failures.keys():
                    try:
                        self._carry_out(item)
                    except OutsideEffect as effect:
                        reason = f"One of its steps would now {effect}, and was stopped."
                        failures.update(dict.fromkeys(served, reason))
                    except Exception as error:
                        if not item.get("may_fail"):
                            reason = f"{item['subject']} failed: {type(error).__name__}: {error}"
                            failures.update(dict.fromkeys(served, reason[:500]))
            return {name: namespace[name] for name in wanted & {*namespace}}, failures
        finally:
            for name in {*namespace} - before.keys():
                del namespace[name]
            namespace.update(before)

    def _carry_out(self, item: Plan) -> None:
        if "snapshot" in item:
            loaded = load(item["snapshot"], item["holds"])
            self._namespace.update({name: loaded[name] for name in item["names"]})
        elif "items" in item:
            values, failures = self._run(item["items"], set(item["names"]))
            self._namespace.update(values)
            if failures:
                raise HostError(next(iter(failures.values())))
        elif item.get("language") == "r":
            self.answers = item["answers"]
            try:
                self._namespace.r.run_again(item["code"])
            finally:
                self.answers = None
        else:
            self._run_again(item["code"], item["answers"])

    def _run_again(self, raw: str, answers: list[dict[str, Any]]) -> None:
        try:
            code, tree = raw, ast.parse(raw)
        except SyntaxError:
            tree = ast.parse(code := shell.transform_cell(raw))
        file = shell.compile.cache(code, 0, raw_code=raw)
        remember_functions(tree, file)
        is_import = all(isinstance(node, ast.Import | ast.ImportFrom) for node in tree.body)
        self.answers, self._guarded_thread = answers, None if is_import else threading.get_ident()
        try:
            exec(shell.compile(tree, file, "exec"), shell.user_ns)
        finally:
            self.answers = self._guarded_thread = None


def _has_r(items: list[Plan]) -> bool:
    """Python's variables may have come by way of R's."""
    return any(
        item.get("language") == "r"
        or item.get("code", "").startswith("%R ")
        or any(map(is_in_r, item.get("names", ())))
        or _has_r(item.get("items", []))
        for item in items
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """What the steps show has been shown before."""

    def figures() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums() if pyplot else ())

    before = figures()
    try:
        with capture_output():
            yield
    finally:
        for number in figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)
