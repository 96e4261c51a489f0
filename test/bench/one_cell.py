"""Starts a kernel, runs one cell, and prints its result."""

from typing import Any

from jupyter_client.manager import start_new_kernel


def show(message: dict[str, Any]) -> None:
    if message["msg_type"] == "execute_result":
        print(message["content"]["data"]["text/plain"], flush=True)


manager, client = start_new_kernel()
try:
    client.execute_interactive("1 + 1", output_hook=show, allow_stdin=False)
finally:
    client.stop_channels()
    manager.shutdown_kernel(now=True)
