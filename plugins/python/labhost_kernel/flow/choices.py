"""Objects among which a statement chose.

After `x = a if wanted else b`, a change to `x` reaches only one of the two. Yet both depend on it,
since another input would have made the other choice.
"""

import ast
from collections.abc import Iterable, Iterator

from ..shell import shell

BRANCHES = (ast.If, ast.While, ast.For, ast.Try, ast.Match, ast.ExceptHandler, ast.match_case)


def choices_in(nodes: Iterable[ast.AST], turning: set[str]) -> list[set[str]]:
    """Each has the variables that hold the candidates. `turning` are a loop's own variables."""
    return [names for names in _choices(nodes, turning, in_branch=False) if names]


def _choices(nodes: Iterable[ast.AST], turning: set[str], in_branch: bool) -> Iterator[set[str]]:
    for node in nodes:
        if isinstance(node, ast.Assign):
            candidates = _holders_of(node.value, turning)
            # What an earlier turn of the loop left in the target is no candidate.
            if in_branch and (candidates or not turning):
                yield candidates.union(*(_holders_of(each, set()) for each in node.targets))
            elif _chooses(node.value, turning):
                yield candidates
        elif isinstance(node, (*BRANCHES, ast.With)):
            inner = ast.iter_child_nodes(node)
            yield from _choices(inner, turning, in_branch or not isinstance(node, ast.With))


def _chooses(node: ast.expr, turning: set[str]) -> bool:
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Constant):
        return bool(_holders_of(node, turning))
    return isinstance(node, ast.IfExp | ast.BoolOp)


def _holders_of(node: ast.AST, turning: set[str]) -> set[str]:
    """The variables that the value is, or is a part of."""
    if isinstance(node, ast.Name):
        return {node.id} - turning
    parts: Iterable[ast.AST] = ()
    if isinstance(node, ast.IfExp):
        parts = [node.body, node.orelse]
    elif isinstance(node, ast.BoolOp | ast.Tuple | ast.List):
        parts = ast.iter_child_nodes(node)
    elif isinstance(node, ast.Attribute) or _gives_a_part(node, turning):
        parts = [node.value]  # type: ignore[attr-defined]
    return {name for part in parts for name in _holders_of(part, turning)}


def _gives_a_part(node: ast.AST, turning: set[str]) -> bool:
    """As `rows[best]` and `array[3:]` do, where `table[mask]` gives a copy."""
    if not isinstance(node, ast.Subscript):
        return False
    if isinstance(node.slice, ast.Constant | ast.Slice):
        return True
    owner = shell.user_ns.get(node.value.id) if isinstance(node.value, ast.Name) else None
    is_plain = isinstance(node.value, ast.List | ast.Tuple) or type(owner) in (dict, list, tuple)
    keys = {each.id for each in ast.walk(node.slice) if isinstance(each, ast.Name)}
    return is_plain and keys.isdisjoint(turning)
