"""Keeps output lossless, and each message small enough for the host's memory to stay flat."""

import base64
import json
import re
import uuid
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from jupyter_client.jsonutil import json_default

from .shell import kernel, shell

# A multiple of four, so that each piece of base64 decodes by itself.
PIECE_CHARS = 64 * 1024
ERROR_LINE_CHARS = 20_000
PREVIEW_CHARS = 2000
RICH_TYPES = {"display_data", "update_display_data", "execute_result"}
SURROGATE = re.compile("[\ud800-\udfff]")

Content = dict[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=json_default).encode


def keep_output_whole(max_rich_chars: int) -> None:
    pack, send, thread = kernel.session.pack, kernel.session.send, kernel.iopub_thread

    def pack_any_text(value: Any) -> Any:
        try:
            return _encode(value).encode()
        except (TypeError, ValueError):
            pass
        try:
            return pack(value)
        except UnicodeEncodeError:
            return pack(_well_formed(value))

    def send_in_pieces(
        socket: Any, message: Any, content: Any = None, parent: Any = None, *args: Any, **named: Any
    ) -> Any:
        kind = message
        if not isinstance(message, str):
            kind, content = message["header"]["msg_type"], message["content"]
            parent = message["parent_header"]
        for each, piece in _split(kind, content or {}, max_rich_chars) or [(message, content)]:
            sent = send(socket, each, piece, parent, *args, **named)
        return sent

    # Patch: session.pack. UTF-8 cannot hold a lone surrogate, so its whole message would be lost.
    kernel.session.pack = pack_any_text
    # Patch: session.send.
    kernel.session.send = send_in_pieces
    # Patch: sndhwm. A publisher discards messages once its queue is full, unless it has no limit.
    thread.schedule(lambda: setattr(thread.socket, "sndhwm", 0))
    # Patch: _event_pipe. That thread queues pieces for itself, and would block for ever at 2,000.
    thread.schedule(lambda: setattr(thread._event_pipe, "sndhwm", 0))
    # Patch: _tee. IPython 9 holds all printed text for `%notebook`, which would fill the memory.
    shell._tee = lambda channel: nullcontext()


def _well_formed(value: Any) -> Any:
    if isinstance(value, dict):
        return {_well_formed(key): _well_formed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_well_formed(item) for item in value]
    return SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _split(kind: str, content: Content, max_chars: int) -> Iterator[tuple[str, Content]] | None:
    """The messages to send instead, or None if this one is fine as it is."""
    if kind == "stream" and len(content["text"]) > PIECE_CHARS:
        return ((kind, {**content, "text": text}) for text in _pieces(content["text"]))
    if kind in RICH_TYPES:
        texts = {mime: _as_text(value) for mime, value in content["data"].items()}
        if sum(map(len, texts.values())) > max_chars:
            return _oversized(kind, content, texts)
    if kind in ("error", "execute_reply") and "traceback" in content:
        lines = [_shortened(line) for line in content["traceback"]]
        evalue = _shortened(content.get("evalue", ""))
        return iter([(kind, {**content, "evalue": evalue, "traceback": lines})])
    return None


def _oversized(kind: str, content: Content, texts: dict[str, str]) -> Iterator[tuple[str, Content]]:
    key = uuid.uuid4().hex
    for mime, whole in texts.items():
        for text in _pieces(whole):
            yield "labhost_piece", {"key": key, "mime": mime, "text": text}
    preview = {"text/plain": texts.get("text/plain", "")[:PREVIEW_CHARS]}
    yield kind, {**content, "data": preview, "metadata": {}, "labhost_pieces": key}


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + PIECE_CHARS] for start in range(0, len(text), PIECE_CHARS))


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _shortened(text: str) -> str:
    cut = len(text) - ERROR_LINE_CHARS
    return f"{text[:ERROR_LINE_CHARS]}… [{cut:,} more characters]" if cut > 0 else text
