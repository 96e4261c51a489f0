"""Makes a virtual environment from Python packages that are at hand."""

import os
from pathlib import Path

from .job import Job

FAILURE = "The Python packages could not be installed"
# pip runs straight from the wheel that Python ships, and so stays out of the environment.
PIP = """
import ensurepip, pathlib, runpy, sys, sysconfig
bundled = pathlib.Path(ensurepip.__file__).parent / "_bundled"
folders = [sysconfig.get_config_var("WHEEL_PKG_DIR"), bundled]
sys.path[:0] = [str(it) for each in folders if each for it in pathlib.Path(each).glob("pip-*.whl")]
runpy.run_module("pip", run_name="__main__")
"""
COMPILE = """
import compileall, re, sys
compileall.compile_dir(sys.argv[1], quiet=2, workers=0, rx=re.compile("/site-packages/.*/tests/"))
"""


def run(job: Job, files: list[str], layer: str, python: str, has_packages: bool) -> None:
    inherit = ["--system-site-packages"] if has_packages else []
    job.call([python, "-Im", "venv", "--without-pip", *inherit, layer], FAILURE)
    own = os.path.join(layer, "bin", "python")
    sources = (
        job.index_options() if any(not it.endswith(".whl") for it in files) else ["--no-index"]
    )
    if uv := job.uv():
        installer = [uv, "pip", "install", "--python", own]
    else:
        installer = [own, "-Ic", PIP, "install", "--no-compile", "--ignore-installed", "--quiet"]
    if files:
        job.call([*installer, "--no-deps", *sources, *files], FAILURE)

    [packages] = Path(layer).glob("lib/*/site-packages")
    # They came from an index, whatever folder they were last in.
    for origin in packages.glob("*.dist-info/direct_url.json"):
        origin.unlink()
    # Kernels cannot write here, so each of them would compile all that it imports again.
    print("Compiling", flush=True)
    job.call([own, "-ISW", "ignore", "-c", COMPILE, str(packages)], FAILURE)
