"""Looks into values, cheaply and without running their code, to tell later whether they changed."""

import dis
import functools
import gc
import sys
import types
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from itertools import chain, islice
from typing import Any, NamedTuple

from ..shell import shell

MAX_ITEMS = 1000
MAX_CHILDREN = 64
MAX_HASHED_BYTES = 1 << 16
SAMPLES = 64
# A flag that only compiled types have.
IMMUTABLE_TYPE = 1 << 8

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, range, type(...)})
# Their objects never change, or hold no data of the user's.
INERT_MODULES = (
    "_abc.", "_thread.", "_weakref.", "_weakrefset.", "datetime.", "decimal.", "enum.",
    "fractions.", "host.", "IPython.", "ipykernel.", "labhost_kernel.", "logging.", "numpy.dtypes.",
    "pandas._libs.", "pandas.core.dtypes.", "pandas.core.indexes.", "pathlib.", "pyarrow.", "re.",
    "typing.", "uuid.", "weakref.", "zmq.", "zoneinfo.",
)  # fmt: skip
# By their conventions, a call changes what it is given only if its name or a keyword says so.
CONVENTIONAL = frozenset({
    "anndata", "builtins", "collections", "copy", "csv", "functools", "glob", "gzip", "io",
    "itertools", "json", "math", "matplotlib", "numpy", "operator", "os", "pandas", "pathlib",
    "pickle", "PIL", "plotly", "polars", "posix", "posixpath", "pprint", "re", "scanpy", "scipy",
    "seaborn", "shutil", "sklearn", "statistics", "statsmodels", "subprocess", "time", "tqdm",
})  # fmt: skip
CONTAINERS: tuple[Any, ...] = (dict, list, tuple, set, frozenset, deque)
HOLDERS: tuple[type, ...] = (
    functools.partial,
    property,
    classmethod,
    staticmethod,
    types.CellType,
    types.MappingProxyType,
    types.MethodType,
    type({}.keys()),
    type({}.values()),
    type({}.items()),
)


class Kind(Enum):
    # Nothing about it can change, though something that it holds may.
    FIXED = auto()
    # Any change shows in its summary.
    CLEAR = auto()
    # A change may not show, since only samples are taken.
    LARGE = auto()
    # Its state is hidden, as a file's or an iterator's is, so any use may change it.
    HIDDEN = auto()


class Look(NamedTuple):
    kind: Kind
    summary: object = ()
    children: Sequence[Any] = ()
    # It holds more objects than `children`.
    is_cut: bool = False
    # A change to it is one to its first child too, as with a view and its array.
    is_view: bool = False
    # All that was looked at in a container, numbers and texts too.
    items: Sequence[Any] | None = None


# By the id of each object.
Looks = dict[int, Look]
INERT = Look(Kind.FIXED)
_draws: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def look(value: Any) -> Look:
    kind: type = type(value)
    try:
        return _looker_for(kind)(value)
    except Exception:
        # Another thread may be changing it, or a library's insides are not as expected.
        return Look(Kind.HIDDEN)


def package_of(value: object) -> str:
    if isinstance(value, types.ModuleType):
        return str(vars(value).get("__name__", "")).partition(".")[0]
    is_definition = isinstance(value, type | types.FunctionType | types.BuiltinFunctionType)
    return str((value if is_definition else type(value)).__module__).partition(".")[0]


def is_own_module(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of a module of the user's, and not of an installed one."""
    file = namespace.get("__file__")
    is_installed = not isinstance(file, str) or "-packages/" in file
    return not is_installed and not str(file).startswith((sys.base_prefix + "/lib", "<"))


def is_from_cell(value: object) -> bool:
    return isinstance(value, types.FunctionType) and value.__globals__ is shell.user_ns


@functools.lru_cache(maxsize=4096)
def globals_of(code: types.CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """Those that the code reads, and those that it binds."""
    reads, binds = set(), set()
    for each in dis.get_instructions(code):
        if each.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            reads.add(each.argval)
        elif each.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"):
            binds.add(each.argval)
    inner = [globals_of(each) for each in code.co_consts if isinstance(each, types.CodeType)]
    return (
        frozenset(reads.union(*(each[0] for each in inner))),
        frozenset(binds.union(*(each[1] for each in inner))),
    )


@functools.lru_cache(maxsize=4096)
def _looker_for(kind: type) -> Callable[[Any], Look]:
    lineage = {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in kind.__mro__}
    for name, looker in LIBRARY_TYPES.items():
        if name in lineage:
            return looker
    if issubclass(kind, type):
        return _class
    if issubclass(kind, types.ModuleType):
        return _module
    is_inert = f"{kind.__module__}.".startswith(INERT_MODULES) or "numpy.generic" in lineage
    is_inert &= not issubclass(kind, dict | list)
    if is_inert or kind in SCALARS or issubclass(kind, Enum | types.CodeType | types.FrameType):
        return lambda _: INERT
    if kind is types.FunctionType:
        return _function
    if kind is types.BuiltinFunctionType:
        return lambda method: Look(Kind.FIXED, (), [method.__self__], is_view=True)
    if issubclass(kind, HOLDERS):
        return lambda holder: _of_items(Kind.CLEAR, gc.get_referents(holder))
    if issubclass(kind, bytearray):
        return lambda data: _of_bytes(len(data), data[:MAX_HASHED_BYTES], len(data))
    if issubclass(kind, (*CONTAINERS, types.SimpleNamespace)):
        return _plain
    return _plain if all(map(_is_written_in_python, kind.__mro__[:-1])) else _native


def _is_written_in_python(kind: type) -> bool:
    adds_nothing = kind.__base__ and kind.__basicsize__ == kind.__base__.__basicsize__
    has_attributes = not {"__dict__", "__slots__", "__weakref__"}.isdisjoint(vars(kind))
    return adds_nothing or (has_attributes and not kind.__flags__ & IMMUTABLE_TYPE)


def _of_items(kind: Kind, items: Sequence[Any], count: int = 0) -> Look:
    """`count` is the number of items of which these are samples."""
    if SCALARS.issuperset(map(type, items)):
        return Look(Kind.LARGE if count else kind, (count, *items), items=items)
    children = [each for each in items if type(each) not in SCALARS]
    summary = (count, *(each if type(each) in SCALARS else id(each) for each in items))
    if len(children) <= MAX_CHILDREN:
        return Look(Kind.LARGE if count else kind, summary, children, count > 0, items=items)
    return Look(Kind.LARGE, summary, children[:8] + children[-8:], True, items=items)


def _of_bytes(facts: object, sample: Any, size: int, children: Sequence[Any] = ()) -> Look:
    kind = Kind.CLEAR if size <= MAX_HASHED_BYTES else Kind.LARGE
    return Look(kind, (facts, zlib.crc32(sample)), children)


def _plain(value: Any) -> Look:
    """Containers, and objects whose state is all in their attributes."""
    items: Iterable[Any] = ()
    count = 0
    for container in CONTAINERS:
        if isinstance(value, container):
            count = container.__len__(value)
            items = container.__iter__(value)
    if isinstance(value, dict):
        if "__builtins__" in dict.keys(value):
            return INERT
        items = chain.from_iterable(dict.items(value))
    is_whole = count <= MAX_ITEMS
    listed = list(items if is_whole else islice(items, SAMPLES))
    if type(value).__module__ != "builtins":
        listed += _attributes_of(value)
    kind = Kind.FIXED if type(value) in (tuple, frozenset) else Kind.CLEAR
    return _of_items(kind, listed, 0 if is_whole else count)


def _attributes_of(value: Any) -> list[Any]:
    kind: type = type(value)
    named = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for slot in _slots_of(kind):
        try:
            named[slot.__name__] = slot.__get__(value)
        except AttributeError:
            continue
    # A sparse matrix notes facts about itself when it is only read.
    kept = (each for each in named.items() if not str(each[0]).startswith("_has_"))
    return [kind, *chain.from_iterable(kept)]


@functools.lru_cache(maxsize=4096)
def _slots_of(kind: type) -> list[Any]:
    members = (member for each in kind.__mro__ for member in vars(each).values())
    slots = (each for each in members if isinstance(each, types.MemberDescriptorType))
    return [each for each in slots if not each.__name__.startswith("__")]


def _native(value: Any) -> Look:
    """An object of a compiled type."""
    held = _of_items(Kind.HIDDEN, gc.get_referents(value))
    if isinstance(value, functools._lru_cache_wrapper):
        return Look(Kind.CLEAR, value.cache_info().misses, [value.__wrapped__])
    # A database connection can be called too, but has no name.
    if callable(value) and hasattr(value, "__name__"):
        return Look(Kind.FIXED, (), list(filter(is_from_cell, gc.get_referents(*held.children))))
    is_steady = package_of(value) in ("numpy", "pandas", "polars", "scipy", "sklearn")
    if is_steady and "random" not in type(value).__module__ and not hasattr(value, "__next__"):
        return Look(Kind.LARGE)
    return Look(Kind.HIDDEN, (), held.children, held.is_cut)


def _module(module: types.ModuleType) -> Look:
    if not is_own_module(vars(module)) or vars(module) is shell.user_ns:
        return INERT
    named = [each for each in vars(module).items() if not each[0].startswith("__")]
    return _of_items(Kind.CLEAR, list(chain.from_iterable(named)))


def _class(kind: type) -> Look:
    module = sys.modules.get(kind.__module__)
    if kind.__module__ != "__main__" and not (module and is_own_module(vars(module))):
        return INERT
    # Pickle and copy leave this one behind.
    named = [each for each in vars(kind).items() if each[0] != "__slotnames__"]
    members = [each for each in named if not _is_bookkeeping(*each)]
    return _of_items(Kind.CLEAR, [*kind.__bases__, *chain.from_iterable(members)])


def _is_bookkeeping(name: str, member: object) -> bool:
    is_descriptor = isinstance(member, types.GetSetDescriptorType | types.MemberDescriptorType)
    return is_descriptor or (name.startswith("__") and not callable(member))


def _function(function: types.FunctionType) -> Look:
    held = [*(function.__closure__ or ()), *vars(function).values()]
    if not is_from_cell(function) and not is_own_module(function.__globals__):
        # A library's decorator may have wrapped one of the user's.
        return Look(Kind.FIXED, (), list(filter(is_from_cell, [*held, *gc.get_referents(*held)])))
    module = None if is_from_cell(function) else sys.modules.get(function.__module__)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    return _of_items(Kind.CLEAR, [module, *held, *defaults])


def _array(given: Any) -> Look:
    array = sys.modules["numpy"].ndarray.view(given, sys.modules["numpy"].ndarray)
    step = 1 if array.nbytes <= MAX_HASHED_BYTES else max(1, array.size // SAMPLES)
    if array.dtype.hasobject:
        seen = _of_items(Kind.CLEAR, array.flat[::step].tolist(), array.size if step > 1 else 0)
    else:
        # Samples of a mapped file would be read from the disk.
        is_mapped = step > 1 and hasattr(given, "filename")
        data = b"" if is_mapped else (array if step == 1 else array.flat[::step]).tobytes()
        seen = _of_bytes(array.shape, data, array.nbytes)
    base = [] if given.base is None or isinstance(given.base, bytes) else [given.base]
    mask = [vars(given).get("_mask")] if hasattr(given, "__dict__") else []
    return seen._replace(children=[*base, *mask, *seen.children], is_view=bool(base))


def _table(table: Any) -> Look:
    """A DataFrame or a Series, without the caches that reading it fills."""
    blocks = [block.values for block in table._mgr.blocks]
    labels = [(id(axis), *map(str, axis.names)) for axis in table._mgr.axes]
    facts = (*labels, str(vars(table).get("_name")), *map(id, blocks))
    attributes = [table._attrs] if table._attrs else []
    return Look(Kind.CLEAR, facts, [*blocks[:MAX_ITEMS], *attributes], len(blocks) > MAX_ITEMS)


def _column(column: Any) -> Look:
    parts = (getattr(column, name, None) for name in ("_ndarray", "_pa_array", "_mask"))
    masked = [column._data] if hasattr(column, "_mask") else []
    found = [*(each for each in parts if each is not None), *masked]
    return _of_items(Kind.CLEAR, found) if found else Look(Kind.LARGE)


def _figure(figure: Any) -> Look:
    if figure.figure is not figure:
        return _artist(figure)
    # Patch: Figure._stale. Each change and drawing sets a bool, and a number works as well.
    if type(figure._stale) is bool:
        figure._stale = int(figure._stale)
        _draws[figure] = _draws.get(figure, 0) + 1
    return Look(Kind.LARGE, _draws.get(figure))


def _artist(artist: Any) -> Look:
    """It stands for its figure, which is far too large to look through."""
    figure = artist.figure
    return Look(Kind.LARGE) if figure is None else Look(Kind.FIXED, (), [figure], is_view=True)


LIBRARY_TYPES: dict[str, Callable[[Any], Look]] = {
    "numpy.ndarray": _array,
    "pandas.NDFrame": _table,
    "pandas.ExtensionArray": _column,
    "matplotlib.Figure": _figure,
    "matplotlib.Artist": _artist,
    "matplotlib.Colormap": lambda _: Look(Kind.LARGE),
}
