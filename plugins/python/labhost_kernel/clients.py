"""Refuses every Jupyter client but the host. Their code would be in no cell, and in no record."""

import inspect
from collections.abc import Callable
from typing import Any

REFUSAL = "This kernel takes code only from labhost, which records it. Use kernel.execute."
# A client waits for this one before it shows anything, even an error.
HARMLESS = {"kernel_info_request"}


def refuse_other_clients(shell: Any) -> None:
    """The request that runs this is the host's."""
    kernel = shell.kernel
    host = shell.parent_header["header"]["session"]

    def for_host_only(handle: Callable[..., Any]) -> Callable[..., Any]:
        async def checked(stream: Any, identities: Any, request: dict[str, Any]) -> None:
            if request["header"].get("session") != host:
                _refuse(kernel, stream, identities, request)
            elif inspect.isawaitable(result := handle(stream, identities, request)):
                await result

        return checked

    for handlers in (kernel.shell_handlers, kernel.control_handlers):
        for kind in handlers.keys() - HARMLESS:
            handlers[kind] = for_host_only(handlers[kind])


def _refuse(kernel: Any, stream: Any, identities: Any, request: dict[str, Any]) -> None:
    kind = request["header"]["msg_type"]
    if kind.endswith("_request"):
        error = {"ename": "PermissionError", "evalue": REFUSAL, "traceback": [REFUSAL]}
        reply = kind.removesuffix("request") + "reply"
        kernel.session.send(stream, reply, {"status": "error", **error}, request, identities)
