"""Shows exceptions without labhost's own frames, and those of threads as the cell's errors."""

import os
import threading
import traceback
from types import TracebackType
from typing import Any

from .errors import HostError
from .shell import shell


def hide_own_frames() -> None:
    def show(_: Any, kind: type, error: HostError, trace: TracebackType, **options: Any) -> None:
        _end_at_users_line(trace)
        shell.showtraceback((kind, error, trace), **options)

    shell.set_custom_exc((HostError,), show)


def show_thread_failures() -> None:
    """A thread that an earlier cell left running is no failure of this one, and is only printed."""
    print_failure, kernel = threading.excepthook, os.getpid()
    older: list[threading.Thread] = []

    def on_cell_start(info: Any) -> None:
        if info.store_history:
            older[:] = threading.enumerate()

    def show(failure: threading.ExceptHookArgs) -> None:
        thread, error = failure.thread, failure.exc_value
        is_cells = thread not in older and os.getpid() == kernel
        if thread and is_cells and isinstance(error, Exception):
            show_as_python(error, f"Exception in thread {thread.name}:\n")
        else:
            print_failure(failure)

    shell.events.register("pre_run_cell", on_cell_start)
    threading.excepthook = show


def show_as_python(error: BaseException, heading: str = "") -> None:
    if isinstance(error, HostError) and error.__traceback__:
        _end_at_users_line(error.__traceback__)
    own = vars(error).get("_render_traceback_")
    text = "\n".join(own()) if own else "".join(traceback.format_exception(error))
    show_error(error, heading + text)


def show_only(error: BaseException, lines: list[str]) -> None:
    """For an error of a cell in R, to whose author Python's frames say nothing."""
    vars(error)["_render_traceback_"] = lambda: lines


def show_error(error: BaseException, text: str) -> None:
    # Patch: _showtraceback. The public one takes no text, and formats as IPython does.
    shell._showtraceback(type(error), error, text.rstrip("\n").split("\n"))


def _end_at_users_line(trace: TracebackType) -> None:
    last = trace
    while last.tb_next and not last.tb_next.tb_frame.f_code.co_filename.startswith("<labhost_"):
        last = last.tb_next
    last.tb_next = None
