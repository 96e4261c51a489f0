"""Runs in a sandbox, whose network is a loopback and nothing more.

The host cannot make a socket in here, so this makes them and hands them over. From then on
the host serves them, and no byte of a download passes through Python.
"""

from __future__ import annotations

import array
import socket
from contextlib import suppress
from threading import Thread


def hand_over_listeners(path: str, addresses: list[tuple[str, int]]) -> None:
    channel = socket.socket(socket.AF_UNIX)
    channel.connect(path)
    for host, port in addresses:
        listener = None
        with suppress(OSError):
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        _send(channel, listener)
    Thread(target=_connect_on_request, args=(channel,), name="labhost", daemon=True).start()


def _connect_on_request(channel: socket.socket) -> None:
    """Lets the host reach a server that a cell started."""
    with suppress(OSError):
        for line in channel.makefile():
            connection = socket.socket()
            connection.settimeout(2)
            if connection.connect_ex(("127.0.0.1", int(line))) == 0:
                _send(channel, connection)
            else:
                connection.close()
                _send(channel, None)


def _send(channel: socket.socket, made: socket.socket | None) -> None:
    # On a target this may be Python 3.8, which has no `send_fds`.
    rights = (
        [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [made.fileno()]))] if made else []
    )
    channel.sendmsg([b"."], rights)
    if made:
        made.close()
