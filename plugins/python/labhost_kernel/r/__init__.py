"""R, as an IRkernel that this kernel starts at the first R cell, in its own sandbox.

Only this module is loaded before that.
"""

import argparse
import functools
import inspect
import re
import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError

from ..bridge import Bridge
from ..flow.recorder import Recorder
from ..inspection import TOPICS, other_variables
from ..shell import kernel, shell

if TYPE_CHECKING:
    from .session import Session

# A cell whose language is R begins with the second, which stays ours even if rpy2 is loaded.
MAGIC_LINE = re.compile(r"\s*%%(R|_r)\b.*\n?")


@dataclass
class Setup:
    """See `bootSettings` in the host's plugin `r`, for the first two."""

    source: str
    user_libraries: dict[str, str]
    seed: int
    methods: list[dict[str, Any]]
    recorder: Recorder
    # For the calls of a step, and for labhost's own.
    bridge: Bridge
    own_bridge: Bridge


def parse_options(line: str) -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return [name for name in text.split(",") if name]

    parser = argparse.ArgumentParser("%%R", add_help=False, exit_on_error=False)
    parser.add_argument("-i", "--input", type=names, action="extend", default=[])
    parser.add_argument("-o", "--output", type=names, action="extend", default=[])
    try:
        given, unknown = parser.parse_known_args(shlex.split(re.sub(r"\s*,\s*", ",", line), True))
    except (argparse.ArgumentError, ValueError) as error:
        unknown = [str(error)]
    if unknown:
        usage = "Here it is: %%R [-i NAME,...] [-o NAME,...], with the code on the lines below."
        raise UsageError(f"{usage} It does not take: {' '.join(unknown)}")
    return given


def offer_r(setup: Setup) -> None:
    @functools.cache
    def session() -> "Session":
        from .session import Session

        made = Session(setup)
        other_variables.append(made.variables.listed)
        return made

    def magic(line: str, cell: str | None = None) -> None:
        """Runs a cell in R. `-i df` gives R a variable first, and `-o result` takes one back."""
        __tracebackhide__ = True
        options = parse_options(line)
        session().run(cell or "", options.input, options.output)

    def is_r_cell(code: str) -> bool:
        found = MAGIC_LINE.match(code)
        return bool(found and shell.find_cell_magic(found[1]) is magic)

    vars(magic)["_ipython_magic_no_var_expand"] = True
    for name in ("R", "_r"):
        shell.register_magic_function(magic, "line_cell", name)
    setup.recorder.records_itself = is_r_cell
    setup.recorder.namespace.open_r = lambda: session().variables
    TOPICS["r_packages"] = lambda names: session().installed(names)

    def answering(kind: str, usual: Any) -> Any:
        async def answer(stream: Any, identities: Any, request: dict[str, Any]) -> None:
            code = request["content"].get("code", "")
            if not (found := is_r_cell(code) and MAGIC_LINE.match(code)):
                if inspect.isawaitable(result := usual(stream, identities, request)):
                    await result
                return
            reply = session().query(kind, request["content"], found.end())
            kernel.session.send(stream, f"{kind}_reply", reply, request, identities)

        return answer

    # Patch: shell_handlers.
    for kind in ("complete", "inspect", "is_complete", "kernel_info"):
        handlers, name = kernel.shell_handlers, f"{kind}_request"
        handlers[name] = answering(kind, handlers[name])
