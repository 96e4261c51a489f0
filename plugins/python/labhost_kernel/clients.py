"""Refuses every Jupyter client but the host. Their code would be in no cell, and in no record."""

import inspect
from collections.abc import Callable
from typing import Any

from .shell import kernel, shell

REFUSAL = "This kernel takes code only from labhost, which records it. Use kernel.execute."
ERROR = {"status": "error", "ename": "PermissionError", "evalue": REFUSAL, "traceback": [REFUSAL]}
# A client waits for this one before it shows anything, even an error.
HARMLESS = {"kernel_info_request"}


def refuse_other_clients() -> None:
    """The request that runs this is the host's."""
    host = shell.parent_header["header"]["session"]

    def for_host_only(kind: str, handle: Callable[..., Any]) -> Callable[..., Any]:
        async def checked(stream: Any, identities: Any, request: dict[str, Any]) -> None:
            if request["header"].get("session") == host:
                if inspect.isawaitable(result := handle(stream, identities, request)):
                    await result
            elif kind.endswith("_request"):
                reply = kind.removesuffix("request") + "reply"
                kernel.session.send(stream, reply, ERROR, request, identities)

        return checked

    # Patch: shell_handlers.
    for handlers in (kernel.shell_handlers, kernel.control_handlers):
        for kind in handlers.keys() - HARMLESS:
            handlers[kind] = for_host_only(kind, handlers[kind])
