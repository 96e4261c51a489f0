"""The steps that gave each variable its object, and each object its state."""

import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from .objects import Look
from .syntax import ANY_KEY

MAX_TIED = 200


@dataclass
class State:
    # Each step, with the key at which it changed the object.
    steps: list[tuple[object, int]]
    # Python gives a dead object's id to a new one, and these tell the two apart.
    reference: Callable[[], Any] | None = None
    summary: int = 0


class History:
    def __init__(self) -> None:
        # The step that bound each name, and then those that might have bound it again.
        self.binders: dict[str, list[int]] = {}
        self._states: dict[int, State] = {}
        # By object, those for which a change to it counts too.
        self._tied: dict[int, set[int]] = {}

    def changers(self, ids: Iterable[int], keys: set[object] | None = None) -> set[int]:
        """With `keys`, only those that may have changed what a dict holds there."""
        entries = (each for key in self._states.keys() & ids for each in self._states[key].steps)
        return {step for key, step in entries if keys is None or key is ANY_KEY or key in keys}

    def steps(self) -> set[int]:
        """All that some variable still owes something to."""
        return self.changers(self._states).union(*self.binders.values())

    def change(self, key: int, step: int, found: tuple[Any, Look] | None = None) -> None:
        """For a step that has read the object, and so stands for all that came before."""
        self._state_of(key, found).steps[:] = [(ANY_KEY, step)]

    def add_to(
        self,
        key: int,
        step: int,
        found: tuple[Any, Look] | None = None,
        keys: Iterable[object] = (ANY_KEY,),
        replaces: bool = False,
    ) -> None:
        steps = self._state_of(key, found).steps
        if replaces:
            steps[:] = [each for each in steps if each[0] is ANY_KEY or each[0] not in keys]
        steps.extend((each, step) for each in keys)

    def tie(self, ids: set[int]) -> None:
        merged = ids.union(*(self._tied.get(key, ()) for key in ids))
        merged = merged if len(merged) <= MAX_TIED else ids
        self._tied.update(dict.fromkeys(merged, merged))

    def add_to_tied(self, changed: set[int], step: int) -> None:
        groups = {id(each): each for key in changed if (each := self._tied.get(key))}
        for key in set().union(*groups.values()) - changed:
            self.add_to(key, step)

    def is_new(self, value: Any, seen: Look) -> bool:
        """Whether nothing is known of it. Forgets any dead object that had its id."""
        state = self._states.get(id(value))
        if state and (
            state.reference() is value if state.reference else state.summary == _hash(seen)
        ):
            return False
        self.forget(id(value))
        return True

    def forget(self, key: int) -> None:
        self._states.pop(key, None)
        self._tied.pop(key, set()).discard(key)

    def _state_of(self, key: int, found: tuple[Any, Look] | None) -> State:
        state = self._states.setdefault(key, State([]))
        if found:
            state.summary = _hash(found[1])
            state.reference = weakref.ref(found[0]) if type(found[0]).__weakrefoffset__ else None
        return state


def _hash(seen: Look) -> int:
    return hash(seen.summary)
