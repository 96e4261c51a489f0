"""Lets a script call `plt.savefig` after `plt.show`, as it can on a machine with no screen."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from .shell import shell


class ShownFigures:
    """Showing a figure closes it here, so pyplot would save a new and empty one."""

    def __init__(self) -> None:
        self._format = shell.display_formatter.format
        # Patch: display_formatter.format. It is the last to see a figure that is shown.
        shell.display_formatter.format = self._note
        self._last: Any = None
        self._savefig: Callable[..., Any] | None = None

    def close(self) -> None:
        shell.display_formatter.format = self._format
        if self._savefig:
            vars(sys.modules["matplotlib.pyplot"])["savefig"] = self._savefig

    def _note(self, value: Any, *arguments: Any, **named: Any) -> Any:
        pyplot = sys.modules.get("matplotlib.pyplot")
        if pyplot and isinstance(value, pyplot.Figure):
            self._last = value
            self._savefig = self._savefig or self._wrap(pyplot)
        return self._format(value, *arguments, **named)

    def _wrap(self, pyplot: Any) -> Callable[..., Any]:
        save_current: Callable[..., Any] = pyplot.savefig

        @functools.wraps(save_current)
        def savefig(*arguments: Any, **named: Any) -> Any:
            save = save_current if pyplot.get_fignums() else self._last.savefig
            return save(*arguments, **named)

        pyplot.savefig = savefig
        return save_current
