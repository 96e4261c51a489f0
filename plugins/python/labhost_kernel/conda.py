"""Activates conda environments in this process, and gives `%conda` to the host."""

import argparse
import importlib
import json
import os
import shlex
import site
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Any

from .shell import shell

# A script's last command may fail, and its output is no part of the answer.
SOURCE = 'for script; do . "$script" >&2; done; exec "$0" -ISc "$PRINT_VARIABLES"'
PRINT = "import json, os; print(json.dumps(dict(os.environ)))"
SHELLS_OWN = {"_", "PWD", "OLDPWD", "SHLVL", "PRINT_VARIABLES", "LC_CTYPE"}


class Activation:
    """It happens here, since a package's script must not decide how the sandbox itself starts."""

    def __init__(self) -> None:
        self._prefixes: list[str] = []

    def activate(self, prefixes: list[str], variables: dict[str, str]) -> dict[str, Any]:
        gone = tuple(f"{each}/" for each in self._prefixes if each not in prefixes)
        sys.path[:] = [each for each in sys.path if not each.startswith(gone)]
        folders = os.environ.get("PATH", "").split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(it for it in folders if not it.startswith(gone))
        for prefix in prefixes:
            if prefix not in self._prefixes:
                _set_variables(Path(prefix))
        if prefixes and os.path.realpath(sys.base_prefix) != os.path.realpath(prefixes[-1]):
            _add_packages(prefixes[-1])
        os.environ.update(variables)
        self._prefixes = prefixes
        return {}


def _set_variables(prefix: Path) -> None:
    # The project's own `python` and `pip` stay first.
    first, *others = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([first, str(prefix / "bin"), *others]))
    os.environ["CONDA_PREFIX"] = str(prefix)
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        os.environ.update(json.loads(file.read_text()))
    with suppress(OSError, ValueError):
        os.environ.update(json.loads((prefix / "conda-meta/state").read_text()).get("env_vars", {}))
    if scripts := sorted(prefix.glob("etc/conda/activate.d/*.sh")):
        argv = ["bash", "-c", SOURCE, sys.executable, *map(str, scripts)]
        given = {**os.environ, "PRINT_VARIABLES": PRINT}
        done = subprocess.run(argv, env=given, input="", capture_output=True, text=True)
        if done.returncode or not done.stdout:
            print(f"The scripts in {scripts[0].parent} failed: {done.stderr}", file=sys.stderr)
            return
        found = json.loads(done.stdout)
        os.environ.update({name: found[name] for name in found.keys() - SHELLS_OWN})


def _add_packages(prefix: str) -> None:
    """After the project's own, and before the interpreter's."""
    folder = "{}/lib/python{}.{}/site-packages".format(prefix, *sys.version_info)
    own = sysconfig.get_path("purelib")
    if not os.path.isdir(folder) or own not in sys.path:
        return
    if folder not in sys.path:
        sys.path.insert(sys.path.index(own) + 1, folder)
        site.addsitedir(folder)
        importlib.invalidate_caches()
    # For the Pythons that a cell starts. A child agent cannot write there.
    line = f"import site; site.addsitedir({folder!a})\n"
    with suppress(OSError):
        file = Path(own, "labhost-added.pth")
        if not file.exists() or file.read_text() != line:
            file.write_text(line)


def conda(line: str) -> None:
    """Installs conda packages for this project, as in `%conda install -c bioconda samtools`."""
    parser = argparse.ArgumentParser("%conda", add_help=False)
    parser.add_argument("command", nargs="?")
    parser.add_argument("packages", nargs="*")
    parser.add_argument("-c", "--channel", action="append", default=[])
    parser.add_argument("-y", "--yes", "-q", "--quiet", action="store_true")
    given, unknown = parser.parse_known_intermixed_args(shlex.split(line, comments=True))
    if given.command != "install" or unknown or not given.packages:
        usage: type[Exception] = sys.modules["IPython.core.error"].UsageError
        raise usage("Here it is: %conda install [-c CHANNEL] PACKAGE... For more, see host.envs.")
    print(sys.modules["host"].kernel.install(given.packages, "conda", given.channel)["log"])


def take_over_magics() -> None:
    for name in ("conda", "mamba", "micromamba"):
        shell.register_magic_function(conda, magic_name=name)
