"""All the changeable objects that a value leads to."""

from collections import deque
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import Any

from .objects import SCALARS, Kind, Look, Looks, is_from_cell, is_own_module, look, package_of

MAX_OBJECTS = 1500
# Stands for all of the user's own modules, which may import one another.
OWN_MODULES = "<own>"


class Reach:
    def __init__(self, roots: Iterable[Any], seen: Looks | None = None) -> None:
        """`seen` shares the looks that were taken at one moment."""
        self.objects: dict[int, tuple[Any, Look]] = {}
        self.functions: list[FunctionType] = []
        self.packages: set[str] = set()
        self.is_cut = False
        seen = {} if seen is None else seen

        waiting = deque(each for each in roots if type(each) not in SCALARS)
        while waiting and len(self.objects) < MAX_OBJECTS:
            value = waiting.popleft()
            if id(value) in self.objects:
                continue
            found = seen[id(value)] = seen.get(id(value)) or look(value)
            self.objects[id(value)] = value, found
            self.packages.add(package_of(value))
            if is_from_cell(value):
                self.functions.append(value)
            elif isinstance(value, ModuleType) and is_own_module(vars(value)):
                self.packages.add(OWN_MODULES)
            self.is_cut |= found.is_cut
            waiting.extend(each for each in found.children if type(each) not in SCALARS)
        self.is_cut |= bool(waiting)

    def ids(self, *kinds: Kind) -> set[int]:
        """Those of these kinds, or else of all that can change."""
        wanted = kinds or (Kind.CLEAR, Kind.LARGE, Kind.HIDDEN)
        return {key for key, (_, found) in self.objects.items() if found.kind in wanted}

    def handles(self) -> list[tuple[int, str]]:
        """The id and the package of each library's object whose state is hidden."""
        found = ((key, package_of(self.objects[key][0])) for key in self.ids(Kind.HIDDEN))
        return [each for each in found if each[1] not in ("builtins", "_io", "itertools")]

    def types(self, but: object = None) -> set[type]:
        """Of the objects that can change."""
        return {type(self.objects[key][0]) for key in self.ids() if key != id(but)}

    def with_bases(self, ids: Iterable[int]) -> set[int]:
        """These, and what they are views of."""
        found = set()
        for key in ids:
            while key in self.objects and key not in found:
                found.add(key)
                if not (seen := self.objects[key][1]).is_view:
                    break
                key = id(seen.children[0])
        return found
