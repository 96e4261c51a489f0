"""Finds an R that has IRkernel, or has the host build one."""

import locale
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

from ..errors import HostError
from . import Setup
from .process import EndedError, RProcess

HOW_TO_GET_R = (
    'Install R, and in it run install.packages("IRkernel"). On Debian or Ubuntu: '
    "apt install r-cran-irkernel. Or put r-irkernel from conda-forge in an environment."
)
Launch = Callable[[tuple[str, str, int], dict[str, str]], RProcess]


@dataclass
class Started:
    process: RProcess
    executable: str
    version: str
    # Its installation and its libraries.
    folders: list[str]


def start_r(setup: Setup, launch: Launch, may_build: bool) -> Started:
    passed_over: dict[str, str] = {}
    if started := _first_usable(setup, launch, passed_over):
        return started
    reasons = [f"{path} {reason}." for path, reason in passed_over.items()] or [
        "There is no R on PATH."
    ]
    if may_build:
        try:
            print(
                *reasons, "Building one from conda-forge, which can take minutes.", file=sys.stderr
            )
            sys.stderr.flush()
            setup.own_bridge.call("kernel.build_r", {})
        except HostError as error:
            reasons.append(f"None could be built: {error.message}")
        else:
            if started := _first_usable(setup, launch, passed_over):
                return started
            reasons.append("The one that was built does not start.")
    raise HostError(" ".join([*reasons, HOW_TO_GET_R]), "unavailable")


def _conda_of(program: str) -> list[str]:
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(program)))
    return [prefix] if os.path.isdir(f"{prefix}/conda-meta") else []


def _first_usable(setup: Setup, launch: Launch, passed_over: dict[str, str]) -> Started | None:
    found = (os.path.join(folder, "R") for folder in os.get_exec_path() if os.path.isabs(folder))
    programs = [each for each in found if os.path.isfile(each) and os.access(each, os.X_OK)]
    is_text = locale.getpreferredencoding(False) == "UTF-8" and "UTF-8" in str(locale.getlocale())
    env = {**setup.user_libraries, **os.environ, **({} if is_text else {"LC_ALL": "C.UTF-8"})}
    for program in programs:
        if os.path.realpath(program) in map(os.path.realpath, passed_over):
            continue
        process = launch((program, os.path.join(sys.prefix, "R"), setup.seed), env)
        try:
            facts = process.greeting()
            if facts["has_kernel"]:
                process.until_ready()
                return Started(
                    process, program, facts["version"], facts["folders"] + _conda_of(program)
                )
            process.end()
            passed_over[program] = "has no IRkernel"
        except EndedError:
            passed_over[program] = f"ended {process.end()} as it started"
        except BaseException:
            process.end()
            raise
    return None
