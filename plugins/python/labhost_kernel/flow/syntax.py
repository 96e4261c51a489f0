"""What a statement's text says that it may read, bind and change."""

import ast
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..shell import shell
from .choices import choices_in

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp

# Stands for a key that is not written out.
ANY_KEY = object()

# Their results are, or hold, parts of what they were given.
ACCESSORS = frozenset({
    "asarray", "cycle", "enumerate", "filter", "flat", "get", "getattr", "items", "iter", "list",
    "max", "min", "next", "ravel", "reshape", "reversed", "setdefault", "sorted", "squeeze",
    "to_numpy", "tqdm", "transpose", "tuple", "values", "view", "zip",
})  # fmt: skip
# They add to a container, and tell nothing of what it held.
ADDERS = frozenset({"add", "append", "extend", "update"})
# They look up the names in a string among the caller's variables.
EVALUATORS = frozenset({
    "dmatrices", "dmatrix", "eval", "evaluate", "execute", "from_formula", "glm", "logit",
    "mixedlm", "ols", "query", "sql",
})  # fmt: skip
# They may read or bind any variable.
REFLECTION = frozenset({"eval", "exec", "globals", "locals", "vars"})
# It hands a widget a message, and its first argument names the widget.
COMM_RECEIVER = "_labhost_comm"
MAGICS_OF_CODE = frozenset({"capture", "prun", "time", "timeit"})
MAGICS_OF_SETTINGS = frozenset({"cd", "config", "env", "load_ext", "matplotlib", "set_env"})
MAGICS_OF_TEXT = frozenset({"bash", "html", "markdown", "script", "sh", "writefile"})
IDENTIFIER = re.compile(r"[^\W\d]\w*")
PASSED_TO_R = re.compile(r"-([io]) (\w+)")
EXPANSION = re.compile(r"\$([\w.]+)|\{([^{}]*)\}")


@dataclass
class Call:
    """Each set names the variables that a value may be, or be a part of."""

    # As in `np.random.seed`. It begins with "" if the callee is not reached from a variable.
    path: tuple[str, ...]
    receiver: set[str]
    arguments: list[set[str]]
    keywords: dict[str, set[str]]
    is_discarded: bool
    is_in_place: bool


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    # Variables that are only read as `name["key"]`, or only added to, with their keys.
    keys_read: dict[str, set[object]] = field(default_factory=dict)
    keys_added: dict[str, set[object]] = field(default_factory=dict)
    binds: set[str] = field(default_factory=set)
    surely_binds: set[str] = field(default_factory=set)
    deletes: set[str] = field(default_factory=set)
    # Those whose own object is assigned into, and those of which some part is.
    changes: set[str] = field(default_factory=set)
    changes_parts: set[str] = field(default_factory=set)
    calls: list[Call] = field(default_factory=list)
    choices: list[set[str]] = field(default_factory=list)
    imports: set[str] = field(default_factory=set)
    reads_any: bool = False
    binds_any: bool = False
    is_setting: bool = False
    awaits: bool = False


def effects_of(nodes: list[ast.AST], given: dict[str, set[str]] | None = None) -> Effects:
    """`given` are names that have just been bound, with the variables that they came from."""
    reader = Reader(given or {})
    for node in nodes:
        reader.visit(node)
    reader.effects.surely_binds = reader.bound & reader.effects.binds
    reader.effects.choices = choices_in(nodes, names_bound_in(nodes) if given else set())
    return reader.effects


def effects_of_call(function: Function) -> Effects:
    """A parameter stands for itself, as a global does."""
    reader = Reader({})
    reader.visit_body(function, {name: {name} for name in parameters_of(function)})
    return reader.effects


def parameters_of(function: Function) -> list[str]:
    given = function.args
    listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each.arg for each in listed if each]


def sources_of(expression: ast.expr) -> set[str]:
    return Reader({}).sources(expression)


def names_bound_in(nodes: Iterable[ast.AST]) -> set[str]:
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in found if isinstance(each.ctx, ast.Store)}


class Reader(ast.NodeVisitor):
    """Goes through code in the order in which it runs."""

    def __init__(self, given: dict[str, set[str]]) -> None:
        self.effects = Effects(binds=set(given))
        # Names that are sure to have been bound by now, so that their earlier values are not read.
        self.bound = set(given)
        self._sources = dict(given)
        self._locals: set[str] = set()
        self._depth = 0
        self._discarded: ast.AST | None = None

    def sources(self, node: ast.AST | None) -> set[str]:
        if isinstance(node, ast.Name):
            return self._sources.get(node.id, set()) | ({node.id} - self.bound)
        if isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.NamedExpr):
            return self.sources(node.value)
        if isinstance(node, ast.Call):
            is_accessor = self._path(node.func)[-1] in ACCESSORS
            parts: Iterable[ast.AST] = [node.func, *node.args] if is_accessor else []
        elif isinstance(node, ast.Tuple | ast.List | ast.Dict | ast.IfExp | ast.BoolOp):
            parts = ast.iter_child_nodes(node)
        else:
            parts = []
        return {name for part in parts for name in self.sources(part)}

    def visit_Constant(self, node: ast.Constant) -> None:
        pass

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self._bind(node.id)
        elif isinstance(node.ctx, ast.Del):
            self.effects.deletes |= {node.id} - self._locals
        elif node.id not in self.bound:
            self.effects.reads.add(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._change(node.value)
        self.visit(node.value)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        key = node.slice.value if isinstance(node.slice, ast.Constant) else ANY_KEY
        name = self._outer_name(node.value)
        if not isinstance(node.ctx, ast.Load):
            self._change(node.value)
        if name and isinstance(node.ctx, ast.Store):
            self.effects.keys_added.setdefault(name, set()).add(key)
        elif name and key is not ANY_KEY and isinstance(node.ctx, ast.Load):
            self.effects.keys_read.setdefault(name, set()).add(key)
        else:
            self.visit(node.value)
        self.visit(node.slice)

    def visit_Await(self, node: ast.Await) -> None:
        self.effects.awaits = True
        self.visit(node.value)

    def visit_Expr(self, node: ast.Expr) -> None:
        self._discarded = node.value.value if isinstance(node.value, ast.Await) else node.value
        self.visit(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._assign(node.value, *node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self.visit(node.annotation)
        if node.value:
            self._assign(node.value, node.target)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self._maybe(lambda: self._assign(node.value, node.target))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        if isinstance(node.target, ast.Name):
            self._change(node.target)
        if name := self._outer_name(node.target):
            self.effects.keys_added.setdefault(name, set()).add(ANY_KEY)
            self.effects.binds.add(name)
        elif isinstance(node.target, ast.Name):
            self.effects.reads |= {node.target.id} - self.bound
            self.effects.binds |= {node.target.id} - self._locals
        else:
            self.visit(node.target)
            self.visit(node.target.value)

    def visit_Call(self, node: ast.Call) -> None:
        is_discarded, path = node is self._discarded, self._path(node.func)
        owner = node.func.value if isinstance(node.func, ast.Attribute) else None
        keywords = {each.arg or "": self.sources(each.value) for each in node.keywords}
        arguments = [self.sources(each) for each in node.args]
        is_in_place = any(map(_asks_in_place, node.keywords))
        call = Call(path, self.sources(owner), arguments, keywords, is_discarded, is_in_place)
        self.effects.calls.append(call)

        if is_discarded and path[-1] in ADDERS and (name := self._outer_name(owner)):
            self.effects.keys_added.setdefault(name, set()).add(ANY_KEY)
        else:
            self.visit(node.func)
        for argument in [*node.args, *node.keywords]:
            self.visit(argument)

        if isinstance(owner, ast.Call) and self._path(owner.func) == ("get_ipython",):
            self._visit_magic(path[-1], _texts_in(node))
        elif len(path) == 1 and path[0] in REFLECTION and (path[0] != "vars" or not node.args):
            self.effects.reads_any = self.effects.binds_any = True
        elif path == (COMM_RECEIVER,):
            self.effects.reads.update(f"<comm>{name}" for name in _texts_in(node)[:1])
        elif path[-1] in EVALUATORS:
            self._read_words(_texts_in(node))

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            self.effects.imports.add(getattr(node, "module", None) or alias.name)
            if alias.name == "*":
                self.effects.binds_any = True
            else:
                name = alias.asname or alias.name.partition(".")[0]
                # `import a.b` adds to what `import a.c` gave.
                if not alias.asname and "." in alias.name and name not in self.bound:
                    self.effects.reads.add(name)
                self._bind(name)

    visit_ImportFrom = visit_Import

    def visit_If(self, node: ast.If | ast.While) -> None:
        self.visit(node.test)
        self.bound = self._block(node.body) & self._block(node.orelse)

    visit_While = visit_If

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self._maybe(lambda: self._assign(node.iter, node.target), node.body)
        self._block(node.orelse)

    visit_AsyncFor = visit_For

    def visit_With(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            self._assign(item.context_expr, *filter(None, [item.optional_vars]))
        # A context manager may swallow an exception.
        self._block(node.body)

    visit_AsyncWith = visit_With

    def visit_Try(self, node: Any) -> None:
        self._block([*node.body, *node.orelse])
        for handler in node.handlers:
            self._block([handler])
        self._block(node.finalbody)

    visit_TryStar = visit_Try

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        self.bound |= {node.name or ""}
        self.generic_visit(node)

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        for case in node.cases:
            for part in ast.walk(case.pattern):
                if name := getattr(part, "name", None) or getattr(part, "rest", None):
                    self.effects.binds |= {name} - self._locals
                    self._sources[name] = self._sources.get(name, set()) | self.sources(
                        node.subject
                    )
            self._block([case])

    def visit_FunctionDef(self, node: Function) -> None:
        for part in [
            *getattr(node, "decorator_list", []),
            node.args,
            getattr(node, "returns", None),
        ]:
            if part:
                self.visit(part)
        # A body is left for whoever uses the function, unless this very statement may call it.
        if self._depth > 0 or isinstance(node, ast.Lambda):
            self.visit_body(node, {})
        if not isinstance(node, ast.Lambda):
            self._bind(node.name)

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_body(self, function: Function, sources: dict[str, set[str]]) -> None:
        body = function.body if isinstance(function.body, list) else [function.body]
        declared = (each for each in ast.walk(function) if isinstance(each, ast.Global))
        shared = {name for each in declared for name in each.names}
        names = (names_bound_in(body) | set(parameters_of(function))) - shared
        self._in_scope(names, sources, lambda: self._block(body))

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        for part in [*node.decorator_list, *node.bases, *node.keywords]:
            self.visit(part)
        binds, bound = set(self.effects.binds), set(self.bound)
        for statement in node.body:
            self.visit(statement)
        self.effects.binds, self.bound = binds, bound
        self._bind(node.name)

    def visit_ListComp(self, node: Comprehension) -> None:
        def visit_parts() -> None:
            for each in node.generators:
                self._assign(each.iter, each.target)
                self._block(each.ifs)
            self._block([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])

        # The first iterable is found outside, where a target's name may mean something else.
        first = node.generators[0]
        self.visit(first.iter)
        sources = dict.fromkeys(names_bound_in([first.target]), self.sources(first.iter))
        self._in_scope(
            names_bound_in(each.target for each in node.generators), sources, visit_parts
        )

    visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_ListComp

    def _visit_magic(self, method: str, texts: list[str]) -> None:
        name, line, body = [*texts, "", "", ""][:3] if "magic" in method else ("sh", *texts[:1], "")
        if name == "R" and not body and (passed := PASSED_TO_R.fullmatch(line)):
            (self._bind if passed[1] == "o" else self.effects.reads.add)(passed[2])
            return
        self.effects.binds_any = True
        self.effects.is_setting |= name in MAGICS_OF_SETTINGS
        self.effects.reads_any |= name == "run" and "-i" in line.split()
        if name in MAGICS_OF_CODE:
            with suppress(SyntaxError):
                self._block(ast.parse(shell.transform_cell(body or line)).body)
                return
        is_text = name in MAGICS_OF_TEXT or name in MAGICS_OF_SETTINGS or name == "run"
        expanded = [part for match in EXPANSION.findall(line) for part in match]
        self._read_words(expanded if is_text else [line, body])

    def _read_words(self, texts: Iterable[str]) -> None:
        self.effects.reads |= {
            word for text in texts for word in IDENTIFIER.findall(text)
        } - self.bound

    def _assign(self, value: ast.expr, *targets: ast.expr) -> None:
        self.visit(value)
        sources = self.sources(value)
        for name in names_bound_in(targets):
            self._sources[name] = self._sources.get(name, set()) | sources
        for target in targets:
            self.visit(target)

    def _bind(self, name: str) -> None:
        self.bound.add(name)
        if name not in self._locals:
            self.effects.binds.add(name)

    def _change(self, owner: ast.expr) -> None:
        if name := self._outer_name(owner):
            self.effects.changes.add(name)
        else:
            self.effects.changes_parts |= self.sources(owner)

    def _block(self, nodes: Iterable[ast.AST]) -> set[str]:
        """Visits code that may not run, and returns what is sure to be bound if it does."""
        before = set(self.bound)
        self._depth += 1
        for node in nodes:
            self.visit(node)
        self._depth -= 1
        after, self.bound = self.bound, before
        return after

    def _maybe(self, first: Callable[[], object], then: Iterable[ast.AST] = ()) -> None:
        before = set(self.bound)
        first()
        self._block(then)
        self.bound = before

    def _in_scope(
        self, names: set[str], sources: dict[str, set[str]], visit: Callable[[], object]
    ) -> None:
        outer = self.bound, self._locals, self._sources
        self.bound, self._locals = self.bound | names, self._locals | names
        self._sources = {**self._sources, **{name: sources.get(name, set()) for name in names}}
        visit()
        self.bound, self._locals, self._sources = outer

    def _outer_name(self, node: ast.AST | None) -> str | None:
        """The name, if this is a variable that still has the value from before the statement."""
        if not isinstance(node, ast.Name) or node.id in self.bound or self._sources.get(node.id):
            return None
        return node.id

    def _path(self, node: ast.AST) -> tuple[str, ...]:
        if isinstance(node, ast.Attribute):
            return (*self._path(node.value), node.attr)
        if isinstance(node, ast.Name):
            return ("", node.id) if node.id in self.bound else (node.id,)
        return ("",)


def _texts_in(call: ast.Call) -> list[str]:
    constants = (each for each in ast.walk(call) if isinstance(each, ast.Constant))
    return [each.value for each in constants if isinstance(each.value, str)]


def _asks_in_place(keyword: ast.keyword) -> bool:
    value = getattr(keyword.value, "value", "unknown")
    if keyword.arg == "copy":
        return value is False
    return (keyword.arg or "").startswith(("inplace", "overwrite_")) and value is not False
