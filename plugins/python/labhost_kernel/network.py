"""Notices the connections that a cell tries to make without the host's proxy."""

import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

MAX_REPORTED = 5


def report_failed_connections(shell: Any, proxy: tuple[str, int]) -> None:
    """Tells the host where a cell tried to go without the proxy, even if it caught the error."""
    failed: dict[Any, str] = {}
    connect, getaddrinfo = socket.socket.connect, socket.getaddrinfo

    def noting_connect(self: socket.socket, address: Any) -> None:
        __tracebackhide__ = True
        if self.type != socket.SOCK_STREAM or not isinstance(address, tuple):
            connect(self, address)
            return
        try:
            connect(self, address)
        except BlockingIOError:
            raise
        except OSError:
            failed[address[1]] = address[0]
            raise
        # It was only waiting for its own server to start.
        failed.pop(address[1], None)

    def noting_getaddrinfo(host: Any, port: Any, *rest: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        try:
            return getaddrinfo(host, port, *rest, **named)
        except socket.gaierror as error:
            if error.errno == socket.EAI_AGAIN and host != socket.gethostname():
                failed[port] = host
            raise

    def report(_result: object) -> None:
        if not failed:
            return
        for port, host in list(failed.items())[:MAX_REPORTED]:
            query = urlencode({"host": host, "port": port or ""})
            with suppress(OSError), socket.create_connection(proxy, timeout=5) as connection:
                connection.sendall(f"GET /failed?{query} HTTP/1.0\r\n\r\n".encode())
                connection.recv(1)
        failed.clear()

    socket.socket.connect = noting_connect  # type: ignore[method-assign,assignment]
    socket.getaddrinfo = noting_getaddrinfo
    shell.events.register("post_run_cell", report)
