"""Leaves out work that ipykernel does for each cell, and that the host has no use for."""

import functools
import re
import sys
from typing import Any

from .shell import kernel, shell

# Each of IPython's magics, shell escapes, help requests and automatic calls has one of these.
MAY_BE_SPECIAL = re.compile(r"[%!?]|^\s*[,;/]")


def cut_overhead() -> None:
    # Patch: _execute_sleep. It lets output overtake the reply, and the host waits for both anyway.
    kernel._execute_sleep = 0
    # Each debugging line is otherwise made, and then dropped by the handlers.
    kernel.log.setLevel(min((handler.level for handler in kernel.log.handlers), default=0))

    # Patch: extract_dates. A header's date is only ever sent back, as text again.
    vars(sys.modules["jupyter_client.session"])["extract_dates"] = lambda header: header

    publish = kernel._publish_status

    def publish_unless_busy(status: str, *rest: Any, **named: Any) -> None:
        if status != "busy":
            publish(status, *rest, **named)

    # Patch: _publish_status.
    kernel._publish_status = publish_unless_busy

    manager = shell.input_transformer_manager
    by_token, usual = manager.do_token_transforms, list(manager.token_transformers)

    def tokenize_if_special(lines: list[str]) -> Any:
        is_plain = manager.token_transformers == usual and not any(
            map(MAY_BE_SPECIAL.search, lines)
        )
        return lines if is_plain else by_token(lines)

    # Patch: do_token_transforms.
    manager.do_token_transforms = tokenize_if_special

    transform = shell.transform_cell
    last: list[str] = []

    def transform_once(code: str) -> str:
        """ipykernel does it to see whether the cell awaits, and then IPython does it again."""
        if last and last[0] is code:
            transformed = last[1]
            last.clear()
            return transformed
        last[:] = code, transform(code)
        return last[1]

    # Patch: transform_cell.
    shell.transform_cell = transform_once
    for event in ("pre_execute", "post_execute"):
        shell.events.register(event, last.clear)

    module = vars(sys.modules["ipykernel.ipkernel"])
    if accepts := module.get("_accepts_parameters"):
        known = functools.lru_cache(accepts)
        # Patch: _accepts_parameters.
        module["_accepts_parameters"] = lambda method, names: known(method, tuple(names))
