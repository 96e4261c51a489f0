"""Asks for input through the host, which tapes what is typed, and so can give it again."""

import sys

from .bridge import Bridge
from .errors import HostError
from .shell import kernel

END_OF_INPUT = "\x04"


def ask(bridge: Bridge, prompt: str, password: bool) -> str:
    sys.stdout.flush()
    sys.stderr.flush()
    try:
        answer = bridge.call("kernel.getpass" if password else "kernel.input", {"prompt": prompt})
    except HostError as error:
        raise EOFError(error.message) from None
    # No password is on the tape, so a replay has none.
    typed: str = answer.get("value", "")
    if typed == END_OF_INPUT:
        raise EOFError
    return typed


def ask_through_host(bridge: Bridge) -> None:
    def input_request(prompt: object, *_: object, password: bool = False) -> str:
        __tracebackhide__ = True
        return ask(bridge, str(prompt), password)

    # Patch: _input_request.
    kernel._input_request = input_request
