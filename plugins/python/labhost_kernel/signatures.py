"""Python signatures and docstrings, from a method's JSON Schema."""

import inspect
import keyword
from typing import Any

Schema = dict[str, Any]

TYPE_NAMES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


class TypeName(str):
    """Shows in a signature without quotes."""

    def __repr__(self) -> str:
        return str(self)


def type_name(schema: Schema) -> str:
    if "enum" in schema:
        return " | ".join(map(repr, schema["enum"]))
    kind = schema.get("type")
    if isinstance(kind, list):
        return " | ".join(type_name({**schema, "type": each}) for each in kind)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(dict.fromkeys(map(type_name, options)))
    if kind == "array" and schema.get("items"):
        return f"list[{type_name(schema['items'])}]"
    return TYPE_NAMES.get(str(kind), "Any")


def signature(method: dict[str, Any]) -> inspect.Signature:
    schema = method["input_schema"]
    parameters = []
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    seen_optional = False
    for name, field in schema.get("properties", {}).items():
        if not name.isidentifier() or keyword.iskeyword(name):
            continue
        required = name in schema.get("required", ())
        if required and seen_optional:
            kind = inspect.Parameter.KEYWORD_ONLY
        seen_optional = seen_optional or not required
        default = inspect.Parameter.empty if required else field.get("default")
        annotation = TypeName(type_name(field))
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
    returns = TypeName(type_name(method["output_schema"]))
    return inspect.Signature(parameters, return_annotation=returns)


def docstring(method: dict[str, Any]) -> str:
    sections = [
        method["summary"],
        method.get("description"),
        _fields("Arguments", method["input_schema"]),
        _fields("Returns", method["output_schema"]),
        "example" in method and f"Example:\n    {method['example']}",
    ]
    return "\n\n".join(section for section in sections if section)


def _fields(title: str, schema: Schema) -> str:
    lines = [
        f"    {name} ({type_name(field)}): {field.get('description', '')}".rstrip(": ")
        for name, field in schema.get("properties", {}).items()
    ]
    return "\n".join([f"{title}:", *lines]) if lines else ""
