"""A cell's top-level statements, each with the text that would run it again."""

import ast
import copy
import re
from typing import Any

from ..shell import shell

# The names in `builtins` of the functions that follow a loop's turns, give the turns that are not
# worth following, and hear of its end.
TURNS, REST, LOOP_END = "_labhost_turns", "_labhost_rest", "_labhost_loop_end"
BLOCKS = (ast.If, ast.With, ast.Try)
LINE_END = re.compile(r"\r\n?|\n")


class CellText:
    def __init__(self, raw: str, transformed: str, file: str) -> None:
        self.file = file
        self.raw = raw
        self._lines = LINE_END.split(transformed.rstrip())

    def of(self, node: ast.stmt) -> str:
        """As it was typed. If IPython has moved its lines, as Python that does the same."""
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        lines = [line.encode(errors="replace") for line in self._lines[first - 1 : node.end_lineno]]
        if not lines:
            return ast.unparse(node)
        is_alone = not node.col_offset and not lines[-1][node.end_col_offset :].strip()
        lines[-1] = lines[-1][: node.end_col_offset]
        code = b"\n".join(lines)[node.col_offset :].decode(errors="replace")
        if "get_ipython()" not in code:
            return code
        if self.raw.lstrip().startswith("%%"):
            return self.raw.strip()
        # IPython drops the empty lines at a cell's start.
        typed = LINE_END.split(self.raw.strip())
        skipped = next(index for index, line in enumerate(self._lines) if line.strip())
        is_aligned = is_alone and len(typed) == len(self._lines) - skipped
        return "\n".join(typed[first - 1 - skipped :][: len(lines)]) if is_aligned else code


class Statement:
    def __init__(self, node: ast.stmt, text: CellText) -> None:
        self.node = node
        self.text = text
        self.language: str | None = None
        self.is_import = isinstance(node, ast.Import | ast.ImportFrom)
        # It either runs whole, or raises before it has bound anything.
        self.is_simple = not hasattr(node, "body") and not hasattr(node, "cases")
        # Those that are in no other loop, and in no function.
        self.loops: list[ast.For] = []
        self.to_run = self._followed(node)

    @classmethod
    def of_magic(cls, line: str) -> "Statement":
        transformed = shell.transform_cell(line)
        return cls(ast.parse(transformed).body[0], CellText(line, transformed, "<magic>"))

    @classmethod
    def in_r(cls, code: str, is_import: bool) -> "Statement":
        """R itself says what it reads and changes."""
        statement = cls(ast.Pass(), CellText(code, "", "<R>"))
        statement.language, statement.is_import = "r", is_import
        return statement

    @property
    def code(self) -> str:
        return self.text.raw if self.language else self.text.of(self.node)

    @property
    def opening(self) -> ast.AST:
        """What runs before any loop's first turn."""
        return self.loops[0].iter if self.loops == [self.node] else self.node

    def _followed(self, node: ast.stmt) -> ast.stmt:
        if isinstance(node, BLOCKS):
            block = copy.copy(node)
            for field in {"body", "orelse"}.intersection(node._fields):
                setattr(block, field, [self._followed(each) for each in getattr(node, field)])
            return block
        # A loop that calls nothing can write no file.
        if not isinstance(node, ast.For) or not _holds(node.body, ast.Call):
            return node
        # The rest is a second loop, since any iterator round the user's own would slow each turn.
        loop, rest = copy.copy(node), copy.copy(node)
        loop.iter = _call(TURNS, node.iter, node.iter, ast.Constant(len(self.loops)))
        rest.iter, loop.orelse = _call(REST, node.iter), [rest]
        if _holds(node.body, ast.Global):
            rest.body = [Undeclared().visit(each) for each in copy.deepcopy(node.body)]
        self.loops.append(node)
        if node is self.node:
            return loop
        end = ast.copy_location(ast.Expr(_call(LOOP_END, node.iter)), node.iter)
        return ast.copy_location(ast.Try([loop], [], [], [end]), node)


class Undeclared(ast.NodeTransformer):
    """For a copy of top-level code: a name cannot be declared global once it has been used."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Global):
            return ast.copy_location(ast.Pass(), node)
        is_scope = isinstance(
            node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr
        )
        return node if is_scope else self.generic_visit(node)


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    call = ast.Call(ast.Name(name, ast.Load()), list(arguments), [])
    return ast.fix_missing_locations(ast.copy_location(call, place))


def _holds(nodes: list[ast.stmt], kind: type[ast.AST]) -> bool:
    return any(isinstance(each, kind) for node in nodes for each in ast.walk(node))
