"""State that no variable holds: settings, random generators and pyplot's figures."""

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .calls import Changes
from .history import History
from .objects import Look, look
from .step import Step

# The folder, the environment and the import path bear on every statement.
EVERYWHERE = "<everywhere>"
PROCESS_WIDE = frozenset({"builtins", "os", "posix", "sys", "locale", "decimal"})
# Matplotlib sets these itself, when it first draws.
BACKEND_KEYS = ("backend", "backend_fallback", "interactive")


class Generator:
    """A module's own random generator. A step that draws from it needs the one that drew before."""

    def __init__(self, module: str, state_of: Callable[[Any], object]) -> None:
        self._name = module
        self._state_of = state_of
        self._module: Any = None
        self._state: object = None
        self._is_seeded = False
        self._steps: list[int] = []

    def before(self) -> None:
        if self._module is None and hasattr(module := sys.modules.get(self._name), "seed"):
            self._module = module
            self._hear_of_seeds()
        self._state, self._is_seeded = self._now(), False

    def needed(self, changes: Changes) -> list[int]:
        has_drawn = self._now() != self._state and not self._is_seeded
        return self._steps if has_drawn and self._called(changes) != {"seed"} else []

    def after(self, step: Step, changes: Changes) -> None:
        may_draw = any(name.islower() and name != "default_rng" for name in self._called(changes))
        if self._now() != self._state:
            step.settings.update(self.needed(changes))
            self._steps = [step.number]
        elif may_draw or self._is_seeded:
            self._steps.append(step.number)
        else:
            return
        step.matters = True

    def _called(self, changes: Changes) -> set[str]:
        path = tuple(self._name.split("."))
        return {each[-1] for each in changes.called if each[: len(path)] == path}

    def _now(self) -> object:
        return self._module and self._state_of(self._module)

    def _hear_of_seeds(self) -> None:
        """Libraries seed it themselves, and then owe nothing to what was drawn before."""
        seed = self._module.seed

        @functools.wraps(seed)
        def noting_seed(*arguments: Any, **named: Any) -> Any:
            self._is_seeded |= self._now() == self._state
            return seed(*arguments, **named)

        # Pickle finds a function by its module and name.
        noting_seed.__module__, noting_seed.__qualname__ = self._name, "seed"
        self._module.seed = noting_seed


def _numpy_state(module: Any) -> object:
    state = module.get_state(legacy=False)
    inner = state["state"]
    return state["gauss"], [getattr(each, "tobytes", each.__str__)() for each in inner.values()]


class Figures:
    def __init__(self, history: History) -> None:
        self._history = history
        self._before: dict[int, tuple[Any, Look]] = {}
        self._style: dict[str, Any] = {}
        # By figure, the step that only made it. And the last step that only closed some.
        self._makers: dict[int, int] = {}
        self._closer: set[int] = set()

    def before(self) -> None:
        self._before = {id(each): (each, look(each)) for each in _open_figures()}
        self._style = _style()

    def after(self, step: Step, changes: Changes, reads_data: bool) -> bool:
        """Returns whether the step used a figure."""
        used, before, self._before = self._touched(), self._before, {}
        now = {id(each): each for each in _open_figures()}
        called = {each[-1] for each in changes.called if each[0] == "matplotlib"}
        made = now.keys() - before.keys()
        only_closes = called <= {"close", "show"} and before.keys() - now.keys()
        if only_closes and not reads_data:
            self._closer, step.matters = {step.number}, True
            return False
        if before and not made and called - {"close", "show", "figure", "subplots"}:
            used |= {list(before)[-1]} & now.keys()
        if now and before and list(now)[-1] != list(before)[-1] and list(now)[-1] in before:
            used.add(list(now)[-1])

        for key in used:
            is_cleared = called == {"clf"} and not reads_data
            makers = {self._makers[key]} if key in self._makers else set()
            step.settings |= makers if is_cleared else self._history.changers([key])
        for key in made:
            self._makers.pop(key, None)
            if called and called <= {"figure", "subplots"}:
                self._makers[key] = step.number
            elif called.isdisjoint({"figure", "subplots"}):
                # It draws on the current figure if there is one, so there must be none.
                step.settings |= self._closer
        for key in used | made:
            figure = now.get(key) or before[key][0]
            self._history.change(key, step.number, (figure, look(figure)))
        step.matters |= bool(used or made)
        return bool(used or made)

    def needed(self) -> set[int]:
        return self._history.changers(self._touched())

    def _touched(self) -> set[int]:
        return {key for key, (it, seen) in self._before.items() if look(it).summary != seen.summary}

    def has_new_style(self) -> bool:
        try:
            return bool(self._style) and _style() != self._style
        except ValueError:
            return True


def _open_figures() -> list[Any]:
    """The current one comes last."""
    with suppress(KeyError, AttributeError):
        managers = sys.modules["matplotlib._pylab_helpers"].Gcf.figs.values()
        return [each.canvas.figure for each in managers]
    return []


def _style() -> dict[str, Any]:
    style = dict(dict.items(getattr(sys.modules.get("matplotlib"), "rcParams", {})))
    for key in BACKEND_KEYS:
        style.pop(key, None)
    return style


class Libraries:
    def __init__(self, history: History) -> None:
        self._settings: dict[str, list[int]] = {}
        self._figures = Figures(history)
        self._generators = [
            Generator("random", lambda module: module.getstate()),
            Generator("numpy.random", _numpy_state),
        ]

    def before(self) -> None:
        self._figures.before()
        for generator in self._generators:
            generator.before()

    def after(self, step: Step, changes: Changes, packages: set[str], reads_data: bool) -> None:
        """`packages` are those whose modules or objects the step had in reach."""
        for generator in self._generators:
            generator.after(step, changes)
        draws = self._figures.after(step, changes, reads_data)
        if (
            draws
            or not packages.isdisjoint({"scanpy", "seaborn"})
            or ("pandas", "plot") in changes.called
        ):
            packages = packages | {"matplotlib"}
        self.add_settings_of(packages, step)

        seeds = {each[0] for each in changes.called if each[-1] == "seed"} & {"numpy", "random"}
        changed = changes.settings - seeds - {"random"}
        # Another library's generator cannot be looked at.
        changed |= {each[0] for each in changes.called if each[-1].startswith("rand")} - {
            "", "__main__", "builtins", "numpy", "random", "scipy",
        }  # fmt: skip
        for package in changed | ({"matplotlib"} if self._figures.has_new_style() else set()):
            self.note_setting(EVERYWHERE if package in PROCESS_WIDE else package, step)

    def foresee(self, step: Step, changes: Changes, packages: set[str]) -> None:
        for generator in self._generators:
            step.settings.update(generator.needed(changes))
        step.settings |= self._figures.needed()
        self.add_settings_of(packages | {"matplotlib"} if _open_figures() else packages, step)

    def add_settings_of(self, packages: set[str], step: Step) -> None:
        for package in self._settings.keys() & (packages | {EVERYWHERE}):
            step.settings.update(self._settings[package])

    def note_setting(self, package: str, step: Step) -> None:
        step.settings.update(self._settings.get(package, ()))
        self._settings[package] = [step.number]
        step.matters = True
