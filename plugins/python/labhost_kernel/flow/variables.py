"""Works out which earlier steps a step needs, and what it leaves for later ones."""

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..shell import shell
from .calls import Changes, changes_by, changes_of
from .history import History
from .libraries import EVERYWHERE, Libraries
from .objects import Kind, Looks, globals_of, is_own_module, look
from .reach import OWN_MODULES, Reach
from .step import Step
from .syntax import REFLECTION, Effects

# Adding to one of these shows nothing of what it held.
ACCUMULATORS = frozenset({list, set, dict, int, float, str})
# IPython's names for the results that cells have shown.
SHOWN_RESULT = re.compile(r"_{1,3}|_\d+|Out|_oh")
THREAD_PACKAGES = frozenset({"asyncio", "concurrent", "multiprocessing", "queue", "threading"})
ABSENT = object()


@dataclass
class Use:
    """One variable, as a step found it."""

    value: Any
    reach: Reach
    # False if the step only adds to it, or reads it at some keys.
    is_whole: bool = True

    def look_again(self, seen: Looks) -> Reach:
        if self.is_whole:
            return Reach([self.value], seen)
        return Reach(
            [it for key, (it, _) in self.reach.objects.items() if key != id(self.value)], seen
        )


@dataclass
class Running:
    step: Step
    effects: Effects
    changes: Changes
    uses: dict[str, Use] = field(default_factory=dict)
    # The id that each name which may be bound had before.
    ids: dict[str, int] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)
    may_bind_any: bool = False

    @classmethod
    def of(cls, step: Step, effects: Effects) -> "Running":
        return cls(step, effects, Changes(), may_bind_any=effects.binds_any)


class Variables:
    def __init__(self) -> None:
        self.history = History()
        self.libraries = Libraries(self.history)
        # The step behind each result that a cell has shown. None if it needed nothing.
        self.shown: list[int | None] = []
        # By a comm's name, what handles its messages, and the step that set that up.
        self.behind_comm: Callable[[str], tuple[Any, int | None]] = lambda _: (None, None)
        # What each variable led to when it was last looked at, which tells its aliases.
        self._reached: dict[str, set[int]] = {}
        # By a variable's name, objects that may hold its value where that could not be seen.
        self._holders: dict[str, set[int]] = {}

    def begin(self, running: Running, seen: Looks) -> None:
        namespace, effects = shell.user_ns, running.effects
        running.changes = changes_of(effects)
        binds = effects.binds | effects.deletes
        whole = effects.reads | (self.history.binders.keys() if effects.reads_any else set())
        waiting = [*whole, *effects.keys_read, *effects.keys_added]
        while waiting:
            name = waiting.pop()
            if name in running.uses and (running.uses[name].is_whole or name not in whole):
                continue
            use = running.uses[name] = self._use(running, name, name in whole, seen)
            running.packages |= use.reach.packages
            for function in use.reach.functions:
                reads, stores = globals_of(function.__code__)
                if not REFLECTION.isdisjoint(reads - {"vars", "locals"}) or "get_ipython" in reads:
                    reads, running.may_bind_any = reads.union(self.history.binders), True
                whole |= reads
                waiting += reads
                binds |= stores
                self._add_changes_by(function, running)

        if effects.calls and (stream := _redirected_output()):
            running.uses["sys.stdout"] = Use(stream, Reach([stream], seen))
            running.step.needs |= self.history.changers([id(stream)])
        for call in effects.calls:
            binds |= self._let_go_of(call.receiver, running) if call.path[-1] == "resize" else set()

        names = namespace if running.may_bind_any else binds
        running.ids = {name: id(namespace.get(name, ABSENT)) for name in {*names, *binds}}
        running.effects = Effects(**{**vars(effects), "binds": binds})
        if effects.calls or running.uses:
            self.libraries.before()

    def foresee(self, running: Running) -> None:
        """For a report while the step runs: adds what it has used of libraries' state so far."""
        self.libraries.foresee(running.step, running.changes, running.packages)
        running.step.needs |= running.step.settings

    def end(self, running: Running, is_simple: bool, has_failed: bool, seen: Looks) -> None:
        """A simple statement that failed has changed only what it is seen to have changed."""
        step = running.step
        changes = Changes() if is_simple and has_failed else running.changes
        bound = self._bound(running, is_simple, has_failed)
        reaches = {name: Reach([shell.user_ns[name]], seen) for name in bound}
        known = {key for use in running.uses.values() for key in use.reach.objects}
        after = {name: use.look_again(seen) for name, use in running.uses.items()}
        for reach in [*reaches.values(), *after.values()]:
            for key in reach.objects.keys() - known:
                if not self.history.is_new(*reach.objects[key]):
                    # It came by way of a library, as the result of `plt.gca()` does.
                    step.needs |= self.history.changers([key])

        changed: set[int] = set()
        for name, use in running.uses.items():
            changed |= self._note_changes(running, changes, name, use, after[name], is_simple)
        earlier = [self._ids_in(names) for names in running.effects.choices]
        for name, use in running.uses.items():
            if use.is_whole and name not in bound and name in self.history.binders:
                self._reached[name] = after[name].ids()
        for name, reach in reaches.items():
            self._reached[name] = reach.ids()
            self._holders.pop(name, None)
        self._note_holders(running, {**after, **reaches}, is_simple)
        for names, ids in zip(running.effects.choices, earlier, strict=True):
            self.history.tie(ids | self._ids_in(names))
        self._tie_handles(running, reaches.values())
        if changed:
            self.history.add_to_tied(changed, step.number)
            step.changes |= {n for n, ids in self._reached.items() if not ids.isdisjoint(changed)}
            step.changes |= {n for n, ids in self._holders.items() if not ids.isdisjoint(changed)}

        self._end_in_libraries(running, changes)
        step.changes -= step.binds
        step.needs = (step.needs | step.settings) - {step.number}
        step.matters |= bool(changed or step.binds or step.changes or step.deletes)

    def bind(self, name: str, step: Step) -> None:
        """For a value that came from elsewhere than a statement."""
        self.history.binders[name] = [step.number]
        reach = Reach([shell.user_ns[name]])
        for found in reach.objects.values():
            self.history.is_new(*found)
        self._reached[name] = reach.ids()
        self._holders.pop(name, None)
        step.binds.add(name)
        step.matters = True

    def holds_changeable(self, name: str) -> bool:
        """Whether going through this variable gives objects that can be changed."""
        value = shell.user_ns.get(name)
        return bool(Reach([value]).types(but=value)) or type(value).__name__ == "ndarray"

    def tie_together(self, running: Running, group: int) -> None:
        """A thread that the step left running may change any of its variables at any time, by any
        other. Their changes are noted under `group` from now on."""
        step = running.step
        for name in {*running.uses, *running.effects.binds}:
            if self._reached.get(name) or name in running.effects.binds:
                self._holders.setdefault(name, set()).add(group)
                step.changes |= {name} - step.binds
        for use in running.uses.values():
            for key in use.reach.ids():
                self.history.add_to(key, step.number, use.reach.objects[key])
        self.history.change(group, step.number)
        step.matters = True

    def hidden_ids(self, names: set[str]) -> set[int]:
        """The files, connections and the like that these variables hold."""
        values = (shell.user_ns[name] for name in names if name in shell.user_ns)
        return Reach([*values, _redirected_output() if "sys" in names else None]).ids(Kind.HIDDEN)

    def _tie_handles(self, running: Running, bound: Iterable[Reach]) -> None:
        """A handle that came from another, as a data set does from its HDF5 file, acts on it."""
        given = [each for use in running.uses.values() for each in use.reach.handles()]
        for key, package in (each for reach in bound for each in reach.handles()) if given else ():
            self.history.tie({key, *(other for other, its in given if its == package)})

    def _let_go_of(self, names: set[str], running: Running) -> set[str]:
        """numpy refuses to resize an array that anything else refers to, even weakly."""
        arrays = {name for name in names if type(shell.user_ns.get(name)).__name__ == "ndarray"}
        for name in arrays & running.uses.keys():
            self.history.forget(id(running.uses.pop(name).value))
        return arrays

    def _ids_in(self, names: set[str]) -> set[int]:
        return set().union(*(self._reached.get(name, ()) for name in names))

    def _use(self, running: Running, name: str, is_whole: bool, seen: Looks) -> Use:
        step, effects = running.step, running.effects
        value, binders = shell.user_ns.get(name), self.history.binders.get(name, [])
        keys = effects.keys_read.get(name)
        if binders:
            step.reads.add(name)
        elif name.startswith("<comm>"):
            value, opener = self.behind_comm(name.removeprefix("<comm>"))
            step.needs.update([opener] if opener else [])
        elif SHOWN_RESULT.fullmatch(name):
            shown = self.shown[-len(name) :] if name.endswith("_") else self.shown
            step.needs.update(filter(None, shown))
            step.marks.add("shown_result")
        step.needs |= self.history.changers(self._holders.get(name, ()))

        if is_whole or type(value) not in ({dict} if keys else ACCUMULATORS):
            use = Use(value, Reach([value], seen))
            step.needs.update(binders, self.history.changers(use.reach.objects))
            return use
        use = Use(value, Reach([value[key] for key in keys or () if key in value], seen), False)
        step.needs.update(
            binders if keys else binders[:1], self.history.changers(use.reach.objects)
        )
        if keys:
            step.needs |= self.history.changers([id(value)], keys)
        return use

    def _add_changes_by(self, function: Any, running: Running) -> None:
        """A function in reach may be called by another, as by `df.apply(function)`."""
        changes = running.changes
        inner = changes_by(function)
        reads = globals_of(function.__code__)[0]
        if inner is None:
            changes.doubtful |= reads
            return
        changes.itself |= inner.itself & reads
        changes.parts |= inner.parts & reads
        changes.doubtful |= inner.doubtful & reads
        changes.settings |= inner.settings
        changes.called |= inner.called
        is_called = any(call.path[-1] == function.__name__ for call in running.effects.calls)
        if not is_called and (inner.parts | inner.doubtful) - reads - {"self"}:
            changes.doubtful |= running.effects.reads

    def _bound(self, running: Running, is_simple: bool, has_failed: bool) -> set[str]:
        """Notes the names that the step bound, or might have, and returns those that it did."""
        step, effects, namespace = running.step, running.effects, shell.user_ns
        binders, bound = self.history.binders, set()
        for name in {*running.ids, *(namespace if running.may_bind_any else ())}:
            before, now = running.ids.get(name, id(ABSENT)), id(namespace.get(name, ABSENT))
            is_added_to = name in running.uses and not running.uses[name].is_whole
            if name not in effects.binds and (before == now or _is_ipythons(name)):
                continue
            if name not in namespace and (name in effects.deletes or before != now):
                for table in (binders, self._reached, self._holders):
                    table.pop(name, None)
                step.deletes.add(name)
            elif not is_added_to and (
                before != now or (name in effects.surely_binds and not has_failed)
            ):
                binders[name] = [step.number]
                step.binds.add(name)
                bound.add(name)
            elif not (is_simple and has_failed):
                binders.setdefault(name, []).append(step.number)
                step.changes.add(name)
        return bound

    def _note_changes(
        self, running: Running, changes: Changes, name: str, use: Use, after: Reach, is_simple: bool
    ) -> set[int]:
        number, before = running.step.number, use.reach
        still = before.ids() & after.objects.keys()
        ids = {
            key for key in still if before.objects[key][1].summary != after.objects[key][1].summary
        }
        ids |= still & before.ids(Kind.HIDDEN)
        if name in changes.parts:
            ids |= {key for key in still if _is_data(before.objects[key][0])}
        elif name in changes.doubtful:
            ids |= still & before.ids(Kind.LARGE)
        if use.is_whole and name in changes.itself | changes.parts:
            ids.add(id(use.value))
        ids = after.with_bases(ids) & after.ids()
        for key in ids:
            self.history.change(key, number, after.objects[key])

        keys = running.effects.keys_added.get(name)
        if keys and not use.is_whole and isinstance(use.value, list | set | dict):
            replaces = is_simple and name in changes.itself and type(use.value) is dict
            found = use.value, look(use.value)
            self.history.add_to(id(use.value), number, found, keys, replaces)
            ids.add(id(use.value))
            # What was added is found again through the variable that it came from.
            added = (each.reach.ids() for each in running.uses.values())
            self._reached.setdefault(name, set()).update(*added)
        for holder in self._holders.get(name, ()) if ids else ():
            self.history.add_to(holder, number)
            ids.add(holder)
        return ids

    def _note_holders(self, running: Running, reaches: dict[str, Reach], is_simple: bool) -> None:
        """A container that is too large to look through may hold the step's other values."""
        for name, reach in reaches.items():
            holder, others = shell.user_ns.get(name), set(reaches)
            if name in running.uses and not running.uses[name].is_whole and look(holder).is_cut:
                reach = Reach([holder])
                others = others if is_simple else running.step.binds
            held = reach.types(but=holder) if reach.is_cut else set()
            for other in others - {name} if held else ():
                if not held.isdisjoint(reaches[other].types()):
                    self._holders.setdefault(other, set()).add(id(holder))

    def _end_in_libraries(self, running: Running, changes: Changes) -> None:
        step, effects = running.step, running.effects
        modules = [sys.modules.get(name) for name in effects.imports]
        imports_own = any(each and is_own_module(vars(each)) for each in modules)
        packages = running.packages | ({OWN_MODULES} if imports_own else set())
        if effects.calls or running.uses:
            reads_data = any(
                use.reach.ids() or not use.reach.objects for use in running.uses.values()
            )
            self.libraries.after(step, changes, packages, reads_data)
        elif imports_own or effects.imports:
            self.libraries.add_settings_of(packages, step)
        if imports_own:
            self.libraries.note_setting(OWN_MODULES, step)
        if effects.is_setting:
            self.libraries.note_setting(EVERYWHERE, step)


def _redirected_output() -> object:
    return sys.stdout if type(sys.stdout).__module__ == "_io" else None


def _is_data(value: object) -> bool:
    return not callable(value) and not isinstance(value, type(sys))


def _is_ipythons(name: str) -> bool:
    return bool(re.fullmatch(r"_+|_i+|_i?\d+|__\w+__|_exit_code|_dh", name))
