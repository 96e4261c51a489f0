"""What a statement's calls may change. A change that did not happen this time counts too, since
another input could have brought it about."""

import ast
import builtins
import inspect
import re
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

from ..shell import shell
from .objects import CONVENTIONAL, SCALARS, is_from_cell, is_own_module, package_of
from .syntax import Call, Effects, Function, effects_of_call, parameters_of

MUTATOR = re.compile(
    """add(_.*)?|append(left)?|at|clear|copyto|delattr|discard|eliminate_zeros|extend(left)?|fill
    |fill_diagonal|(partial_)?fit(_.*)?|heap.*|insert|insort.*|.*_make_unique|move_to_end|partition
    |place|pop(item|left)?|put(mask|_along_axis)?|remove|resize|reverse|rotate|setattr|setdefault
    |setdiag|set_params|shuffle|sort(_indices)?|subtract|(.*_)?update|.*[a-z]_
    |__(set|del)(item|attr)__""",
    re.VERBOSE,
)
# Of the functions in conventional packages, only these change their first argument.
MUTATING_FUNCTION = re.compile("at|copyto|(set|del)(attr|item)|fill_diagonal|place|put.*|shuffle")
OBSERVER = re.compile(
    """(to|write|save|dump|plot|show|print|display|export|assert|check)(fig|[_a-z]*)|head|tail|info
    |describe|summary|pl|sleep|mkdir|makedirs|debug|warn(ing)?|error""",
    re.VERBOSE,
)
SETTER = re.compile("set(_.*)?|seed|.*_seed|use|rc|register.*|config.*|chdir|putenv|umask|reload")
# Nothing of theirs is a setting, unless its name says so.
STATELESS = CONVENTIONAL - {"scanpy"} | {"host", "IPython", "logging", "threading"}
# "None" is the package of a bound method of a compiled type.
NOT_LIBRARIES = frozenset({"__main__", "builtins", "None"})
# What a type of these does to itself has a name in MUTATOR.
PREDICTABLE = CONVENTIONAL - {"matplotlib", "PIL", "plotly", "seaborn", "subprocess"}

# By file and first line. The text of a function cannot be had from the function.
_definitions: dict[tuple[str, int], Function] = {}
_effects: dict[Function, Effects] = {}


@dataclass
class Changes:
    """Sets of variables, but for the last two."""

    itself: set[str] = field(default_factory=set)
    parts: set[str] = field(default_factory=set)
    # Given to unknown code. Only what is too large to compare is taken as changed.
    doubtful: set[str] = field(default_factory=set)
    # Packages whose own state is set.
    settings: set[str] = field(default_factory=set)
    # Libraries' functions, as a package and the names that follow it.
    called: set[tuple[str, ...]] = field(default_factory=set)


def remember_functions(statement: ast.AST, file: str) -> None:
    for node in ast.walk(statement):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            _definitions[file, min(each.lineno for each in [node, *node.decorator_list])] = node


def changes_of(effects: Effects, callers: tuple[Function, ...] = ()) -> Changes:
    changes = Changes(set(effects.changes), set(effects.changes_parts))
    for call in effects.calls:
        _add_call(changes, call, callers)
    for name in changes.itself | changes.parts:
        value = shell.user_ns.get(name)
        if isinstance(value, ModuleType):
            changes.settings.add(package_of(value))
    return changes


def changes_by(function: FunctionType, callers: tuple[Function, ...] = ()) -> Changes | None:
    """In terms of its globals and its parameters. None if its text is not known."""
    node = _definition_of(function)
    if not node or len(callers) > 8:
        return None
    if node in callers:
        return Changes()
    if node not in _effects:
        _effects[node] = effects_of_call(node)
    return changes_of(_effects[node], (*callers, node))


def _definition_of(function: FunctionType) -> Function | None:
    code = function.__code__
    node = _definitions.get((code.co_filename, code.co_firstlineno))
    return node if getattr(node, "name", None) == code.co_name else None


def _add_call(changes: Changes, call: Call, callers: tuple[Function, ...]) -> None:
    first, name = call.path[0], call.path[-1]
    root = shell.user_ns.get(first, vars(builtins).get(first)) if first else None
    given = set().union(*call.arguments, *call.keywords.values())
    changes.parts |= call.keywords.get("out", set())

    function, is_method = _function_of(root, call.path[1:])
    if function and (inner := changes_by(function, callers)):
        _add_inner(changes, inner, function, call, [call.receiver] * is_method + call.arguments)
    elif root is not None and (isinstance(root, ModuleType) or len(call.path) == 1):
        _add_function(changes, call, root, given)
    else:
        package = "" if root is None else package_of(root)
        is_open = call.is_discarded and package not in PREDICTABLE and not OBSERVER.fullmatch(name)
        if call.is_in_place or is_open or MUTATOR.fullmatch(name):
            is_own = len(call.path) == 2 and package in ("builtins", "collections")
            (changes.itself if is_own else changes.parts).update(call.receiver)
        if package and package not in CONVENTIONAL and not OBSERVER.fullmatch(name):
            changes.doubtful |= given | call.receiver
        if name == "shuffle":
            changes.parts |= given
        changes.called.add((package, name))


def _add_function(changes: Changes, call: Call, root: Any, given: set[str]) -> None:
    package, name = package_of(root), call.path[-1]
    changes.called.add((package, *call.path[1:]) if call.path[1:] else (package, name))
    subject = call.arguments[0] if call.arguments else set()
    subject = {each for each in subject if type(shell.user_ns.get(each, [])) not in SCALARS}
    is_observer = any(map(OBSERVER.fullmatch, call.path[1:] or call.path))
    is_open = call.is_discarded and package not in STATELESS and not is_observer
    # As in `sys.path.append` and `plt.rcParams.update`.
    owner = vars(root).get(call.path[1]) if isinstance(root, ModuleType) and call.path[2:] else root
    is_of_object = not isinstance(owner, ModuleType | type | None) and not callable(owner)
    is_setter = (call.is_discarded and SETTER.fullmatch(name)) or (
        is_of_object and MUTATOR.fullmatch(name)
    )

    if MUTATING_FUNCTION.fullmatch(name) or call.is_in_place or (is_open and subject):
        changes.parts |= subject
    elif (is_open or is_setter) and package not in NOT_LIBRARIES:
        changes.settings.add(package)
    # A numpy ufunc takes its outputs after its inputs.
    callee: Any = vars(root).get(name) if isinstance(root, ModuleType) else root
    if type(callee).__name__ == "ufunc":
        changes.parts.update(*call.arguments[callee.nin :])
    if package not in CONVENTIONAL and package != "host" and not is_observer:
        changes.doubtful |= given
    if isinstance(root, ModuleType) and is_own_module(vars(root)) and call.is_discarded:
        changes.parts |= given


def _add_inner(
    changes: Changes, inner: Changes, function: FunctionType, call: Call, given: list[set[str]]
) -> None:
    """Puts the caller's variables in place of the function's parameters."""
    node = _definition_of(function)
    parameters = parameters_of(node) if node else []
    passed = {**dict(zip(parameters, given, strict=False)), **call.keywords}
    if node and (node.args.vararg or node.args.kwarg or "" in call.keywords):
        passed = dict.fromkeys(parameters, set().union(*given, *call.keywords.values()))

    def outer(names: set[str]) -> set[str]:
        return set().union(*(passed.get(n, set()) if n in parameters else {n} for n in names))

    changes.itself |= inner.itself
    changes.parts |= outer(inner.parts)
    changes.doubtful |= outer(inner.doubtful)
    changes.settings |= inner.settings
    changes.called |= inner.called


def _function_of(root: Any, attributes: tuple[str, ...]) -> tuple[FunctionType | None, bool]:
    """The function from a cell that a call runs, and whether it is given its receiver."""
    if is_from_cell(root) and not attributes:
        return root, False
    if len(attributes) == 1 and type(root).__module__ == "__main__":
        method = inspect.getattr_static(root, attributes[0], None)
        return (method, True) if is_from_cell(method) else (None, False)
    return None, False
