"""Keeps a widget's text current. Its changes are comm messages, which only a browser reads."""

import html
import re
import sys
import time
import uuid
from typing import Any

from .shell import shell

VIEW = "application/vnd.jupyter.widget-view+json"
REFRESH_SECONDS = 1
BAR_WIDTH = 10

_publish = shell.display_pub.publish


def keep_widgets_current() -> None:
    shown: list[WidgetOutput] = []

    def publish_and_follow(data: Any, *args: Any, **named: Any) -> None:
        widget = _widget_in(data)
        if widget is not None and not named.get("update"):
            own_id = f"labhost-widget-{uuid.uuid4().hex}"
            named["transient"] = {"display_id": own_id, **(named.get("transient") or {})}
            shown.append(WidgetOutput(widget, data[VIEW], named["transient"]))
        _publish(data, *args, **named)

    def finish(*_: Any) -> None:
        while shown:
            shown.pop().finish()

    # Patch: display_pub.publish. Its public hooks see only what their own thread displays.
    shell.display_pub.publish = publish_and_follow
    shell.events.register("post_run_cell", finish)


class WidgetOutput:
    """One widget in the output of the running cell."""

    def __init__(self, widget: Any, view: Any, transient: dict[str, str]) -> None:
        self._widget = widget
        self._view = view
        self._transient = transient
        self._parts = _parts(widget)
        self._refreshed_at = time.monotonic()
        for part in self._parts:
            part.observe(self._on_change)

    def finish(self) -> None:
        for part in self._parts:
            part.unobserve(self._on_change)
        self._refresh()

    def _on_change(self, _: Any) -> None:
        if time.monotonic() - self._refreshed_at >= REFRESH_SECONDS:
            self._refresh()

    def _refresh(self) -> None:
        self._refreshed_at = time.monotonic()
        data = {VIEW: self._view, "text/plain": _text(self._widget)}
        _publish(data, transient=self._transient, update=True)


def _widget_in(data: Any) -> Any:
    ipywidgets = sys.modules.get("ipywidgets")
    if ipywidgets is None or VIEW not in data:
        return None
    reference = f"IPY_MODEL_{data[VIEW]['model_id']}"
    found = ipywidgets.widget_serialization["from_json"](reference, None)
    return found if isinstance(found, ipywidgets.Widget) else None


def _parts(widget: Any) -> list[Any]:
    inner = (part for child in getattr(widget, "children", ()) for part in _parts(child))
    return list(dict.fromkeys([widget, *inner]))


def _text(widget: Any) -> str:
    ipywidgets = sys.modules["ipywidgets"]
    # A closed widget is taken off the page.
    if widget.comm is None:
        return ""
    if isinstance(widget, ipywidgets.Box):
        between = " " if isinstance(widget, ipywidgets.HBox) else "\n"
        return between.join(filter(None, map(_text, widget.children)))
    if isinstance(widget, (ipywidgets.HTML, ipywidgets.Label)):
        # tqdm pads with figure spaces.
        return html.unescape(re.sub(r"<[^<>]*>", "", widget.value)).replace("\u2007", " ").strip()
    if isinstance(widget, (ipywidgets.IntProgress, ipywidgets.FloatProgress)):
        done = (widget.value - widget.min) / (widget.max - widget.min or 1)
        return f"{widget.description}|{'█' * round(done * BAR_WIDTH):{BAR_WIDTH}}|"
    return repr(widget)
