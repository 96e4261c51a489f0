"""Makes each turn of a loop that uses files a step of its own."""

import ast
import inspect
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from operator import itemgetter
from typing import Any

from ..files.tracker import Tracker
from .objects import Kind
from .syntax import Effects, effects_of, names_bound_in, sources_of
from .variables import Running, Variables

# A loop that only reads is one step from this turn on.
MAX_READING_TURNS = 50
# After this many quick turns with no file, a loop runs as if nothing were following it.
QUIET_TURNS = 500
QUICK_SECONDS = 0.0001


class Turns:
    def __init__(self, loop: ast.For, header: Running, variables: Variables) -> None:
        self.has_written = False
        # The loop's iterator, once it is no longer followed.
        self.rest: Iterable[Any] = ()
        self._count = self._quiet = 0
        self._quiet_since = time.monotonic()

        # An iterator may carry state from turn to turn, where a list cannot.
        reaches = [use.reach for use in header.uses.values()]
        functions = (each for reach in reaches for each in reach.functions)
        self.carries_state = (
            any(reach.ids(Kind.HIDDEN) for reach in reaches)
            or any(map(inspect.isgeneratorfunction, functions))
            or any(call.path[-1] == "accumulate" for call in header.effects.calls)
        )
        sources = set(filter(variables.holds_changeable, sources_of(loop.iter)))
        given = dict.fromkeys(names_bound_in([loop.target]), sources)
        self.effects: Effects = effects_of([loop.target, *loop.body, *loop.orelse], given)
        self.effects.reads |= sources | (header.effects.reads if self.carries_state else set())
        self.effects.surely_binds.clear()

    def follow(
        self, items: Iterator[Any], tracker: Tracker, split: Callable[[], None]
    ) -> Iterable[Any]:
        """Of compiled parts alone, so that no frame of ours is in the loop's tracebacks."""

        def before_turn() -> bool:
            tracker.catch_up()
            uses = tracker.uses
            self.has_written |= bool(uses.writes)
            is_active = bool(uses) or uses.follows_report
            if is_active and (self.has_written or self._count < MAX_READING_TURNS):
                self._count, self._quiet = self._count + 1, 0
                split()
            if is_active or self._is_worth_following():
                return True
            self.rest = items
            return False

        # A user's iterator may begin again if it is given to `iter`, or asked once it has ended.
        if type(items).__module__ != "builtins":
            items = map(next, repeat(items))
        return map(itemgetter(1), zip(iter(before_turn, False), items, strict=False))

    def _is_worth_following(self) -> bool:
        self._quiet += 1
        if self._quiet == 1:
            self._quiet_since = time.monotonic()
        if self._quiet < QUIET_TURNS:
            return True
        self._quiet = 0
        return time.monotonic() - self._quiet_since > QUIET_TURNS * QUICK_SECONDS
