"""Does what Python does when a script ends, and leaves the kernel fit for more cells."""

import atexit
import functools
import io
import multiprocessing.util
import sys
import sysconfig
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .shell import shell
from .tracebacks import show_as_python

# The flags by which executors refuse all work once Python has begun to exit.
SHUTDOWN_FLAGS = ("_shutdown", "_global_shutdown")


def status_of(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return (request.code or 0) % 256
    print(request.code, file=sys.stderr)
    return 1


class ExitHandlers:
    """Collects the script's exit handlers. Those of libraries wait for the kernel's own end."""

    def __init__(self) -> None:
        self._older = {*threading.enumerate(), *multiprocessing.active_children()}
        self._handlers: list[functools.partial[Any]] = []
        self._atexit: dict[str, Any] = {
            "register": atexit.register,
            "unregister": atexit.unregister,
        }
        vars(atexit).update(register=self._register, unregister=self._unregister)

    def run(self, waits: bool) -> None:
        if waits:
            self._wait_for_threads()
        while self._handlers:
            try:
                self._handlers.pop()()
            except SystemExit:
                pass
            except Exception as error:
                show_as_python(error, "Exception in an exit handler:\n")
        vars(atexit).update(self._atexit)
        if waits:
            self._wait_for_processes()
        for value in list(shell.user_ns.values()):
            if issubclass(type(value), io.IOBase):
                with suppress(OSError, ValueError):
                    value.flush()

    def _register(self, handler: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        caller = sys._getframe(1).f_code.co_filename
        if caller.startswith(sysconfig.get_path("stdlib")) or "-packages/" in caller:
            return self._atexit["register"](handler, *arguments, **named)
        self._handlers.append(functools.partial(handler, *arguments, **named))
        return handler

    def _unregister(self, handler: Callable[..., Any]) -> None:
        self._handlers = [each for each in self._handlers if each.func != handler]
        self._atexit["unregister"](handler)

    def _threads(self) -> list[threading.Thread]:
        return [each for each in threading.enumerate() if not (each.daemon or each in self._older)]

    def _wait_for_threads(self) -> None:
        if not self._threads():
            return
        # An executor's idle threads end only when these tell them to.
        for stop in reversed(vars(threading)["_threading_atexits"]):
            stop()
        while threads := self._threads():
            threads[0].join()
        for name, module in list(sys.modules.items()):
            if name.startswith("concurrent.futures.") or name.endswith("loky.process_executor"):
                vars(module).update(
                    {flag: False for flag in SHUTDOWN_FLAGS if flag in vars(module)}
                )

    def _wait_for_processes(self) -> None:
        children = set(multiprocessing.active_children()) - self._older
        if awaited := [child for child in children if not child.daemon]:
            # A manager's process ends only through its finalizer.
            vars(multiprocessing.util)["_run_finalizers"](0)
            for child in awaited:
                child.join()
