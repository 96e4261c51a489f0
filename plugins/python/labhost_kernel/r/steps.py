"""Records R's statements as steps, among Python's."""

from collections.abc import Iterable
from typing import Any

from ..flow.namespace import R_PREFIX
from ..flow.recorder import Recorder
from ..flow.statements import Statement
from ..flow.step import Step
from ..flow.turns import MAX_READING_TURNS

# State that no variable holds. These two are set again before a statement is run again.
SETTINGS, SEED = "<settings>", "<seed>"
# Whatever the cell has drawn so far.
SCREEN = "<screen>"
Facts = dict[str, Any]


class Steps:
    """Within a Python statement, as in a loop that has `%R`, they all count for that one."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        # The step that bound each name, and then those that may have changed it.
        self._binders: dict[str, list[int]] = {}
        self._is_open = self._has_written = False
        self._turns = 0
        # Those that the running cell has bound or changed.
        self.changed: set[str] = set()

    def start(self) -> None:
        """What R reads as it starts, such as an .Rprofile, bears on every statement."""
        self._binders = {SETTINGS: [self._recorder.note_start()]}

    def begin(self, code: str, reads: list[str] | None, is_import: bool) -> None:
        self._is_open, self._has_written, self._turns = self._recorder.is_ready, False, 0
        if self._is_open:
            self._recorder.begin(Statement.in_r(code, is_import))
        self.read(reads or [])

    def has_used_files(self) -> bool:
        uses = self._recorder.tracker.uses_so_far()
        self._has_written |= bool(uses.writes)
        is_worth_it = self._has_written or self._turns < MAX_READING_TURNS
        return self._is_open and is_worth_it and (bool(uses) or uses.follows_report)

    def turn(self, facts: Facts, reads: list[str] | None) -> None:
        self._note(facts)
        if self._is_open:
            self._turns += 1
            self._recorder.next_turn()
        self.read(reads or [])

    def end(self, facts: Facts, error: type[BaseException] | None) -> None:
        self._note(facts)
        self.close(error)

    def close(self, error: type[BaseException] | None) -> None:
        if self._is_open:
            self._is_open = False
            self._recorder.end(error)

    def end_cell(self) -> None:
        self._binders.pop(SCREEN, None)

    def read(self, names: Iterable[str]) -> None:
        if not (step := self._recorder.running_step):
            return
        for name in names:
            if binders := {*self._binders.get(name, ())} - {step.number}:
                step.needs |= binders
                step.settings |= binders if name in (SETTINGS, SEED) else set()
                step.reads |= _variables([name])

    def bind(self, name: str, step: Step) -> None:
        self._binders[name] = [step.number]
        self.changed.add(name)
        step.binds |= _variables([name])
        step.matters = True

    def _note(self, facts: Facts) -> None:
        if not (step := self._recorder.running_step):
            return
        self.read(facts.get("reads", []))
        self._recorder.tracker.suspect_reads(facts.get("files", []))
        for name in facts.get("binds", []):
            self.bind(name, step)
        for name in [*facts.get("changes", []), SCREEN]:
            # One that has read it stands for all that came before.
            was_read = name == SETTINGS or R_PREFIX + name in step.reads
            self._binders[name] = [*([] if was_read else self._binders.get(name, [])), step.number]
        for name in facts.get("deletes", []):
            self._binders.pop(name, None)
        self.changed.update(facts.get("changes", []))
        step.changes |= _variables(facts.get("changes", [])) - step.binds
        step.deletes |= _variables(facts.get("deletes", []))
        step.marks |= {"fault"} if facts["has_fault"] else set()
        step.matters = True


def _variables(names: Iterable[str]) -> set[str]:
    return {R_PREFIX + name for name in names if not name.startswith("<")}
