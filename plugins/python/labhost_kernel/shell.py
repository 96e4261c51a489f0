"""The running IPython shell."""

import builtins
from typing import Any

shell: Any = vars(builtins)["get_ipython"]()
kernel: Any = shell.kernel


def tell_host(kind: str, content: dict[str, Any]) -> None:
    """Sends a message of labhost's own among the running cell's outputs."""
    kernel.session.send(kernel.iopub_socket, kind, content, shell.parent_header)
