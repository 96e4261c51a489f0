"""Runs the cells of a script as `python` would run the file.

`labhost run` ends each such cell with a comment that says where it is from. Being part of the
code, that is recorded and replayed with it.
"""

import ast
import inspect
import json
import linecache
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from .flow.recorder import Recorder
from .flow.statements import CellText, Statement
from .script_exit import ExitHandlers, status_of
from .script_figures import ShownFigures
from .script_process import as_under_python, own_event_loop, provide_stdin, replaced
from .shell import kernel, shell, tell_host
from .tracebacks import show_as_python, show_error

MARK = "\n# labhost run "


@dataclass
class Origin:
    """See `ScriptOrigin` in the host, which writes it."""

    file: str
    argv: list[str]
    line: int
    is_whole: bool = False
    is_last: bool = False
    may_fail: bool = False
    stdin: str | None = None
    variables: list[str] = field(default_factory=list)


class Script:
    def __init__(self, origin: Origin, recorder: Recorder) -> None:
        self._recorder = recorder
        self._transformed = ""
        self.has_ended = False
        self.file = origin.file
        self._lines: list[str] = []
        self._process = os.getpid()
        self._exit = ExitHandlers()
        self._figures = ShownFigures()
        self._has_begun = False
        sys.argv = list(origin.argv)
        sys.path.insert(0, os.path.dirname(os.path.realpath(origin.file)))
        # IPython's `exit()` returns, and lets the rest of the cell run.
        names = {"__file__": origin.file, "__doc__": None, "exit": sys.exit, "quit": sys.exit}
        shell.push(names, interactive=False)
        recorder.given(f"__file__ = {origin.file!r}", "__file__")
        if origin.argv[1:]:
            recorder.given(f"import sys; sys.argv = {origin.argv!r}")
        provide_stdin(origin.stdin)
        if missing := [name for name in origin.variables if name not in os.environ]:
            tell_host("labhost_script", {"missing_variables": missing})

    @contextmanager
    def running(self, source: str, origin: Origin) -> Iterator[None]:
        """Takes over the steps of this one cell. A magic that runs another gets IPython's own."""
        transform, cache = shell.transform_cell, shell.compile.cache
        padding = "\n" * (origin.line - 1)

        def transform_cell(code: str) -> str:
            self._transformed = padding + (code if _is_python(code) else transform(code))
            return self._transformed

        def name_cell(*arguments: Any, **named: Any) -> str:
            # Some libraries insist that the file exists, as it may not in a replay.
            if not os.path.isfile(self.file):
                return str(cache(*arguments, **named))
            self._keep_lines(source, origin.line)
            return self.file

        async def run_nodes(nodes: list[ast.stmt], name: str, *, result: Any, **_: Any) -> bool:
            steps.close()
            result.error_in_exec = await self._run(nodes, name, origin, source)
            return result.error_in_exec is not None

        # Patch: transform_cell, run_ast_nodes, compile.cache.
        with ExitStack() as steps:
            steps.enter_context(replaced(shell, transform_cell=transform_cell))
            steps.enter_context(replaced(shell, run_ast_nodes=run_nodes))
            steps.enter_context(replaced(shell.compile, cache=name_cell))
            yield

    async def _run(
        self, nodes: list[ast.stmt], name: str, origin: Origin, source: str
    ) -> BaseException | None:
        status = None
        failure: BaseException | None = None
        with as_under_python(origin.is_whole):
            usual_hook = sys.excepthook
            try:
                echoes = not origin.is_whole and not source.rstrip().endswith(";")
                text = CellText("\n" * (origin.line - 1) + source, self._transformed, name)
                statements = [Statement(node, text) for node in nodes]
                codes = self._compile([each.to_run for each in statements], name, echoes)
                for statement, code in zip(statements, codes, strict=True):
                    with self._recorder.recording(statement):
                        if code.co_flags & inspect.CO_COROUTINE:
                            await eval(code, shell.user_ns)
                        else:
                            with own_event_loop():
                                exec(code, shell.user_ns)
            except SystemExit as request:
                status = status_of(request)
                failure = request if status else None
            except BaseException as error:
                failure = error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
                self._show(failure, usual_hook)
            if os.getpid() != self._process:
                # The script has forked, and this copy of the kernel must not answer the host.
                sys.stdout.flush()
                os._exit(status or int(failure is not None))
            if status is not None:
                tell_host("labhost_script", {"exit_status": status})
            if isinstance(failure, SystemExit):
                show_error(failure, f"SystemExit: {status}")
            if origin.is_last or status is not None or (failure and not origin.may_fail):
                self.has_ended = self._recorder.is_last_cell = True
                self._exit.run(waits=not isinstance(failure, KeyboardInterrupt))
                self._figures.close()
        return failure

    def _compile(self, nodes: list[ast.stmt], name: str, echoes: bool) -> list[CodeType]:
        """All before any runs. IPython would take every bare string for the docstring."""
        codes = []
        for node in nodes:
            is_docstring, self._has_begun = not self._has_begun and _is_text(node), True
            body = (
                [ast.copy_location(ast.Pass(), node)] if _is_text(node) and not is_docstring else []
            )
            is_shown = (
                echoes and node is nodes[-1] and isinstance(node, ast.Expr) and not is_docstring
            )
            whole = ast.Interactive([node]) if is_shown else ast.Module([*body, node], [])
            with shell.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
                codes.append(shell.compile(whole, name, "single" if is_shown else "exec"))
        return codes

    def _show(self, error: BaseException, usual_hook: object) -> None:
        if os.getpid() != self._process:
            sys.__excepthook__(type(error), error, error.__traceback__)
            return
        if sys.excepthook is not usual_hook:
            with suppress(Exception, SystemExit):
                sys.excepthook(type(error), error, error.__traceback__)
        show_as_python(error)

    def _keep_lines(self, source: str, first: int) -> None:
        """For tracebacks and `inspect`. If they read the file, it would count as an input."""
        self._lines[first - 1 :] = ["\n"] * (first - 1 - len(self._lines))
        self._lines.extend(f"{line}\n" for line in source.split("\n"))
        linecache.cache[self.file] = (0, None, self._lines, self.file)


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def _is_python(code: str) -> bool:
    """IPython rewrites some valid Python, such as `>>>` in a docstring. One line may be a magic."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(code)
    except (SyntaxError, ValueError):
        return False
    return "\n" in code


_script: Script | None = None


def arguments() -> list[str]:
    """The file and the arguments of the script that is running, if one is."""
    return list(sys.argv) if _script and not _script.has_ended else []


def run_scripts(recorder: Recorder) -> None:
    execute = kernel.do_execute

    async def execute_part(source: str, origin: Origin, **request: Any) -> Any:
        global _script
        if not _script or _script.has_ended or _script.file != origin.file:
            _script = Script(origin, recorder)
        with _script.running(source, origin):
            return await execute(code=source, **request)

    def do_execute(code: str, **request: Any) -> Any:
        source, mark, comment = code.rpartition(MARK)
        with suppress(ValueError, TypeError):
            if mark:
                return execute_part(source, Origin(**json.loads(comment)), **request)
        return execute(code=code, **request)

    # Patch: do_execute.
    kernel.do_execute = do_execute
