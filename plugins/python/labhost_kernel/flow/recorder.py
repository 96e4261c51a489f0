"""Records each top-level statement as a step, and tells the host."""

import ast
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from subprocess import Popen
from types import TracebackType
from typing import Any

from ..chance import Chance
from ..files.relay import Relay
from ..files.tracker import Tracker
from ..shell import shell, tell_host
from .attribution import POOL_PACKAGES, Attribution, Launch, Program
from .calls import remember_functions
from .libraries import EVERYWHERE
from .namespace import R_PREFIX, is_in_r
from .objects import Kind, Looks
from .snapshots import Snapshots
from .statements import Statement
from .step import Step
from .syntax import Effects, effects_of
from .turns import Turns
from .variables import THREAD_PACKAGES, Running, Variables

STARTERS = frozenset(
    {"apply_async", "create_task", "ensure_future", "map_async", "start", "submit"}
)
MAX_LISTED = 5000
# How much of a running cell's record a crash of the kernel can lose.
REPORT_SECONDS = 0.5


class Recorder:
    def __init__(
        self, tracker: Tracker, relay: Relay, snapshots: Snapshots, chance: Chance, scratch: str
    ) -> None:
        self.variables = Variables()
        self.namespace = snapshots.namespace
        # Says of a cell's code that it records its own statements, as R's does.
        self.records_itself: Callable[[str], bool] = lambda _code: False
        self.is_forked = False
        # Nobody comes back for the variables of a script that has ended.
        self.is_last_cell = False
        self.tracker = tracker
        self._relay = relay
        self._snapshots = snapshots
        self._chance = chance
        self._attribution = Attribution(tracker, self.variables.history, scratch, self.new_step)
        self._count = 0
        self._unreported: dict[int, Step] = {}
        self._reported_at = 0.0
        self._cell_depth = 0
        self._cell_steps: list[int] = []
        self._task_groups: deque[int] = deque(maxlen=20)
        self._statement: Statement | None = None
        # Its steps so far.
        self._parts: list[Step] = []
        self._running: Running | None = None
        self._turns: Turns | None = None
        self._began, self._threads, self._newest_task, self._results = 0.0, 0, 0, 0

    @property
    def is_ready(self) -> bool:
        """In a cell, and not within one of its statements, as the cell of a `%%capture` is."""
        return self._cell_depth > 0 and self._statement is None and not self.is_forked

    @property
    def statement_step(self) -> Step | None:
        """The step that began the statement which is running."""
        return self._parts[0] if self._statement and self._parts else None

    @property
    def running_step(self) -> Step | None:
        return self._running.step if self._running else None

    def keep_running_step(self) -> int | None:
        """Has it reported though it may change no variable, and returns its number."""
        if not self._running:
            return None
        self._running.step.matters = True
        return self._running.step.number

    def on_cell_start(self, _info: object) -> None:
        self._cell_depth += 1
        if self._cell_depth == 1:
            self._reported_at = time.monotonic()
            self._cell_steps.clear()
            self.tracker.on_cell_start()

    def on_cell_end(self, _result: object) -> None:
        self._cell_depth = max(0, self._cell_depth - 1)
        if self._cell_depth > 0 or self.is_forked:
            return
        self.tracker.on_cell_end()
        self._add_unclaimed(needs=self._cell_steps)
        for step in self._snapshots.note_digests():
            self._unreported[step.number] = step
        self._send()
        self._snapshots.take(self._count, is_wanted=not self.is_last_cell)
        self.is_last_cell = False

    def recording(self, statement: Statement) -> "Recording":
        return Recording(self, None if self.records_itself(statement.text.raw) else statement)

    def begin(self, statement: Statement) -> None:
        self._statement = statement
        self._add_unclaimed()
        step = self._step(statement.code)
        step.language = statement.language
        self._parts = [step]
        self._chance.begin(step.code or "")
        with _noting_faults(step):
            remember_functions(statement.node, statement.text.file)
            self._open(step, effects_of([statement.opening]))

    def end(self, error: type[BaseException] | None) -> None:
        try:
            if (draw := self._chance.end()) and self._parts:
                first = self._unreported[self._parts[0].number] = self._parts[0]
                first.draw = draw
            if self._running and not self.is_forked:
                if error:
                    # A statement is run again whole, so its first step says how it ended.
                    first = self._unreported[self._parts[0].number] = self._parts[0]
                    first.marks.add("failed" if issubclass(error, Exception) else "interrupted")
                self._close(has_failed=error is not None)
        finally:
            self._statement = self._running = self._turns = None

    def turns(self, items: Iterable[Any], index: int) -> Iterable[Any]:
        __tracebackhide__ = True
        statement = self._statement
        if not statement or not self._running or self.is_forked:
            return items
        loop = statement.loops[index]
        is_nested = loop is not statement.node
        # The statement's own threads may be at work, and would seem to outlast it.
        if is_nested and not self._running.packages.isdisjoint(THREAD_PACKAGES):
            return items
        iterator = iter(items)
        if is_nested:
            self._split(effects_of([loop.iter]), [self._running.step])
        header = self._running.step
        turns = self._turns = Turns(loop, self._running, self.variables)

        def split() -> None:
            self._split(turns.effects, [header, self._parts[-1]][: 1 + turns.carries_state])

        split()
        return turns.follow(iterator, self.tracker, split)

    def rest(self) -> Iterable[Any]:
        if not self._turns:
            return ()
        # Only the loop may hold it, so that a `break` closes a generator.
        items, self._turns.rest = self._turns.rest, ()
        return items

    def end_loop(self) -> None:
        """For one within a block. What follows it may depend on any turn, as by an exception."""
        if self._statement and self._turns:
            self._turns = None
            effects = effects_of([self._statement.node])
            effects.reads |= effects.binds
            effects.surely_binds.clear()
            self._split(effects, self._parts)

    def next_turn(self) -> None:
        """For a loop in R."""
        self._split(Effects(), self._parts[:1])

    def note_start(self) -> int:
        """Returns a step for what another language's process has just read as it started."""
        if self._running:
            return self.keep_running_step() or 0
        step, uses = self.new_step(), self.tracker.take()
        self._attribution.add_background(step, waits_for_others=True)
        self._attribution.add(uses, step)
        self.variables.libraries.add_settings_of(set(), step)
        step.needs |= step.settings
        step.marks -= {"program", "write"}
        step.programs.clear()
        return step.number

    def bind(self, name: str, step: Step) -> None:
        """For a value of either language that came from elsewhere than a statement."""
        if is_in_r(name):
            self.namespace.r.note_bound(name.removeprefix(R_PREFIX), step)
        else:
            self.variables.bind(name, step)

    def given(self, code: str, name: str | None = None) -> None:
        """For what labhost sets up for a script: a variable, or else a setting."""
        step = self.new_step()
        step.code = code
        if name:
            self.variables.bind(name, step)
        else:
            self.variables.libraries.note_setting(EVERYWHERE, step)

    def new_step(self) -> Step:
        """One that is no statement."""
        step = self._step(None)
        self._unreported[step.number] = step
        return step

    def report(self) -> dict[str, Any]:
        """All that the host has not been told, with as much of the running step as there is."""
        if self.is_forked:
            return {"steps": [], "uses": []}
        if self._running:
            step = self._unreported[self._running.step.number] = self._running.step
            if self._turns:
                with self.tracker.lock:
                    self.tracker.collect()
                self._turns.has_written |= bool(self.tracker.uses.writes)
            self.variables.foresee(self._running)
            self._add_uses(self._running)
            self.tracker.uses.follows_report = step.matters = True
        else:
            self._add_unclaimed(needs=self._cell_steps)
        return self._take_report(len(self._unreported), len(self._attribution.uses))

    def _step(self, code: str | None) -> Step:
        self._count += 1
        return Step(self._count, code, marks=set() if self.tracker.sees_all else {"unsupervised"})

    def _split(self, effects: Effects, needs: list[Step]) -> None:
        """Goes on with the statement in a new step."""
        if not self._running or self.is_forked:
            return
        self._running.step.matters = True
        seen = self._close(has_failed=False)
        step = self._step(None)
        step.part_of, step.needs = self._parts[0].number, {each.number for each in needs}
        self._parts.append(step)
        with _noting_faults(step):
            self._open(step, effects, seen)

    def _open(self, step: Step, effects: Effects, seen: Looks | None = None) -> None:
        self._threads, self._newest_task = threading.active_count(), self.tracker.newest_task()
        self._results = len(shell.history_manager.output_hist)
        self._running = Running.of(step, effects)
        self.variables.begin(self._running, seen or {})
        self._began = time.monotonic()

    def _close(self, has_failed: bool) -> Looks:
        """Returns the looks that it took, which hold until the user's code goes on."""
        seen: Looks = {}
        running, statement = self._running, self._statement
        assert running and statement
        step, seconds = running.step, time.monotonic() - self._began
        with _noting_faults(step):
            starts = not STARTERS.isdisjoint(call.path[-1] for call in running.effects.calls)
            has_threads = threading.active_count() > self._threads
            self.variables.end(running, statement.is_simple, has_failed, seen)
            group = -step.number
            goes_on = has_threads or (starts and not isinstance(statement.node, ast.With))
            goes_on &= not running.packages.isdisjoint(THREAD_PACKAGES)
            if goes_on:
                self.variables.tie_together(running, group)
                step.marks.add("task" if "asyncio" in running.packages else "thread")
                self._task_groups.extend([group] if "task" in step.marks else [])
            if (newest := self.tracker.newest_task()) != self._newest_task:
                is_pool = not goes_on and not running.packages.isdisjoint(POOL_PACKAGES)
                handles = {group, *self.variables.hidden_ids(step.binds)}
                bound = map(shell.user_ns.get, step.binds)
                programs: list[Program] = [weakref.ref(it) for it in bound if type(it) is Popen]
                launch = Launch(newest, step.number, group, handles, is_pool, programs)
                self._attribution.note_launch(launch)
                step.matters = True
            self._add_uses(running)
            if running.effects.awaits:
                step.marks.add("await")
                self._share_with_tasks(step)
            if statement.is_import:
                # Libraries ask the system about itself as they load.
                step.marks -= {"program", "write", "connection"}
                step.programs.clear()
            if len(shell.history_manager.output_hist) != self._results:
                step.matters |= bool(step.needs)
                self.variables.shown.append(step.number if step.matters else None)
        self._running = None
        if step.matters:
            self._unreported[step.number] = step
            self._cell_steps.append(step.number)
            self._snapshots.note(step, 0 if statement.is_import else seconds)
        if time.monotonic() - self._reported_at > REPORT_SECONDS:
            self._send()
        return seen

    def _add_uses(self, running: Running) -> None:
        step = running.step
        for method, observed in self._relay.calls():
            self.tracker.after_host_call(method, observed)
        uses = self.tracker.take()
        waits = not running.packages.isdisjoint(THREAD_PACKAGES | POOL_PACKAGES | {"subprocess"})
        self._attribution.add_background(step, waits)
        self._attribution.add_late_writes(step)
        self._attribution.add_awaited_writes(step)
        used = {key for use in running.uses.values() for key in use.reach.ids(Kind.HIDDEN)}
        self._attribution.add_late_reads(used, uses)
        names = step.reads | running.effects.binds
        self._attribution.add(uses, step, lambda: self.variables.hidden_ids(names))

    def _add_unclaimed(self, needs: Iterable[int] = ()) -> None:
        """What happened while no statement ran."""
        if self.tracker.has_news() or self.tracker.uses:
            uses = self.tracker.take()
            self._attribution.add_background(None, waits_for_others=False)
            if uses.reads or uses.writes or uses.marks:
                step = self.new_step()
                # A script's exit handlers may use any variable.
                step.needs.update(
                    needs, self.variables.history.steps() if self.is_last_cell else ()
                )
                self._attribution.add(uses, step)
                self._share_with_tasks(step)
        self._attribution.add_late_writes(None)

    def _share_with_tasks(self, step: Step) -> None:
        """Tasks run while a step awaits, and between cells, so its files may be theirs."""
        for group in self._task_groups if step.matters else ():
            self.variables.history.add_to(group, step.number)

    def _send(self) -> None:
        while self._unreported or self._attribution.uses:
            tell_host("labhost_files", self._take_report(MAX_LISTED, MAX_LISTED))
        self._reported_at = time.monotonic()

    def _take_report(self, step_count: int, use_count: int) -> dict[str, Any]:
        steps = [self._unreported.pop(each) for each in sorted(self._unreported)[:step_count]]
        uses = self._attribution.uses[:use_count]
        del self._attribution.uses[:use_count]
        return {"steps": [step.report() for step in steps], "uses": uses}


class Recording:
    """Not a generator, whose frames would be in the statement's tracebacks."""

    def __init__(self, recorder: Recorder, statement: Statement | None) -> None:
        self._recorder = recorder
        self._statement = statement
        self.error: type[BaseException] | None = None

    def __enter__(self) -> "Recording":
        try:
            if self._statement:
                self._recorder.begin(self._statement)
        except BaseException as error:
            self._recorder.end(type(error))
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _error: object, _trace: TracebackType | None
    ) -> None:
        if self._statement:
            self._recorder.end(kind or self.error)


@contextmanager
def _noting_faults(step: Step) -> Iterator[None]:
    """A fault here must not fail the user's code, nor pass for a whole record."""
    try:
        yield
    except Exception:
        step.marks.add("fault")
        step.matters = True
