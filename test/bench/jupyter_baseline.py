"""Times work through jupyter_client. Each line of stdin is a request, and gets a line of JSON."""

import json
import statistics
import sys
import time
from typing import Any

from jupyter_client.manager import start_new_kernel


def run(client: Any, code: str) -> str:
    printed: list[str] = []
    client.execute_interactive(
        code,
        output_hook=lambda message: printed.append(message["content"].get("text", "")),
        allow_stdin=False,
    )
    return "".join(printed)


def in_new_kernel(code: str) -> dict[str, Any]:
    began = time.perf_counter()
    manager, client = start_new_kernel()
    printed = run(client, code)
    seconds = time.perf_counter() - began
    client.stop_channels()
    manager.shutdown_kernel(now=True)
    return {"ms": seconds * 1000, "printed": printed}


def in_running_kernel(client: Any, code: str, count: int) -> dict[str, Any]:
    times, printed = [], ""
    for _ in range(count):
        began = time.perf_counter()
        printed = run(client, code)
        times.append(time.perf_counter() - began)
    return {"ms": statistics.median(times) * 1000, "printed": printed}


manager, client = start_new_kernel(kernel_name=sys.argv[1], stdout=sys.stderr)
try:
    for request in map(json.loads, sys.stdin):
        if request["cold"]:
            answer = in_new_kernel(request["code"])
        else:
            answer = in_running_kernel(client, request["code"], request["count"])
        print(json.dumps(answer), flush=True)
finally:
    manager.shutdown_kernel(now=True)
