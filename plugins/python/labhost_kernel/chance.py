"""Records what chance and the clock decide, so that a replay can decide the same.

A kernel has a seed, from which the global generators begin. A statement gets one of its own when
it first asks for entropy or a date. Both come from the system, unless a replay has given them.
`os.urandom` and `secrets` are never touched.
"""

import functools
import hashlib
import os
import random
import sys
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any

from .imports import after_import
from .shell import shell

# A statement's `seed`, and its `time` in seconds.
Draw = dict[str, Any]


class Chance:
    def __init__(self, seed: str) -> None:
        self._seed = seed
        self._process = os.getpid()
        self._given: dict[str, deque[Draw]] = {}
        self._code: str | None = None
        self._draw: Draw | None = None
        self._counts: Counter[str] = Counter()

    def repeat(self, draws: list[dict[str, Any]]) -> dict[str, Any]:
        """For the next cell's statements, which are known by their text."""
        self._given = {}
        for draw in draws:
            self._given.setdefault(draw.pop("code"), deque()).append(draw)
        return {}

    def begin(self, code: str) -> None:
        self._code = code

    def end(self) -> Draw | None:
        draw, self._code, self._draw = self._draw, None, None
        self._counts.clear()
        return draw

    def initial(self, library: str, bits: int) -> int:
        """It is the same whichever statement imports the library."""
        return _derived(f"{self._seed} {library}", bits)

    def entropy(self, bits: int) -> int:
        """Counted by who asks, since a library may ask in one run and use its cache in the next."""
        if not (draw := self._current()):
            return random.SystemRandom().getrandbits(bits)
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in (__name__, "random"):
            frame = frame.f_back
        asker = str(frame.f_globals.get("__name__"))
        self._counts[asker] += 1
        return _derived(f"{draw['seed']} {asker} {self._counts[asker]}", bits)

    def now(self) -> int:
        return int(draw["time"] if (draw := self._current()) else time.time())

    def _current(self) -> Draw | None:
        # Forked workers would all draw the same.
        if self._code is None or os.getpid() != self._process:
            return None
        if not self._draw:
            given = self._given.get(self._code)
            fresh = {"seed": os.urandom(32).hex(), "time": int(time.time())}
            self._draw = given.popleft() if given else fresh
        return self._draw


def _derived(key: str, bits: int) -> int:
    stream = hashlib.shake_256(key.encode()).digest(bits // 8 + 1)
    return int.from_bytes(stream, "big") & ((1 << bits) - 1)


def record_chance(seed: str) -> Chance:
    chance = Chance(seed)
    # IPython would draw from the user's generator to pick one, whenever the kernel is probed.
    shell.enable_tip = False
    libraries: dict[str, Callable[[Any, Chance], None]] = {
        "random": _in_random,
        # It draws from the user's generator, once it has seen many messages.
        "jupyter_client.session": lambda it, _: setattr(it, "random", random.SystemRandom()),
        "numpy.random": _in_numpy,
        "torch": _in_torch,
        "gzip": _in_gzip,
        "matplotlib.backends.backend_pdf": lambda it, _: _dated(it.PdfFile, "__init__", chance),
        "matplotlib.backends.backend_ps": _in_postscript,
        "matplotlib.backends.backend_svg": _in_svg,
    }
    after_import({name: functools.partial(_hook, it, chance) for name, it in libraries.items()})
    return chance


def _hook(patch: Callable[[Any, Chance], None], chance: Chance, module: ModuleType) -> None:
    try:
        patch(module, chance)
    except Exception as error:
        print(
            f"Chance in {module.__name__} will not repeat in a replay: {error!r}", file=sys.stderr
        )


def _in_random(module: Any, chance: Chance) -> None:
    original = module.Random.seed

    @functools.wraps(original)
    def seed(self: Any, a: Any = None, version: int = 2) -> None:
        __tracebackhide__ = True
        original(self, chance.entropy(256) if a is None else a, version)

    module.Random.seed = seed
    module.seed = module._inst.seed
    module.seed(chance.initial("random", 256))


def _in_numpy(module: Any, chance: Chance) -> None:
    # Every generator that is given no seed gets its entropy here.
    module.bit_generator.randbits = chance.entropy
    module.seed([chance.initial(f"numpy {index}", 32) for index in range(8)])


def _in_torch(module: Any, chance: Chance) -> None:
    @functools.wraps(module.seed)
    def seed() -> int:
        module.manual_seed(drawn := chance.entropy(63))
        return drawn

    module.seed = module.random.seed = seed
    module.manual_seed(chance.initial("torch", 63))


def _in_gzip(module: Any, chance: Chance) -> None:
    module.time = SimpleNamespace(time=chance.now)


def _in_postscript(module: Any, chance: Chance) -> None:
    module.time = SimpleNamespace(ctime=lambda: time.asctime(time.gmtime(chance.now())))


def _in_svg(module: Any, chance: Chance) -> None:
    _dated(module.RendererSVG, "__init__", chance)
    module.uuid = SimpleNamespace(uuid4=lambda: uuid.UUID(int=chance.entropy(128), version=4))


def _dated(owner: type, name: str, chance: Chance) -> None:
    """matplotlib takes its date from this variable. Other tools would too, so it is set briefly."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def dated(*arguments: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        if "SOURCE_DATE_EPOCH" in os.environ:
            return original(*arguments, **named)
        os.environ["SOURCE_DATE_EPOCH"] = str(chance.now())
        try:
            return original(*arguments, **named)
        finally:
            os.environ.pop("SOURCE_DATE_EPOCH", None)

    setattr(owner, name, dated)
