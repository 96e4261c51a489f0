"""Fills a folder with a virtual environment that sees the given packages, and takes new ones."""

import importlib.util
import sys
import sysconfig
import venv
from pathlib import Path

PIP_SCRIPT = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'


def pip_wheels() -> list[Path]:
    """An environment made by uv has no pip, but pip runs straight from the wheel Python ships."""
    if importlib.util.find_spec("pip"):
        return []
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    folders = [bundled, Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled)]
    return [wheel for folder in folders for wheel in folder.glob("pip-*.whl")][:1]


def create(overlay: Path, package_folders: list[str]) -> None:
    venv.create(overlay, symlinks=True)
    lines = [f"import site; site.addsitedir({folder!a})" for folder in package_folders]
    [packages] = overlay.glob("lib/*/site-packages")
    (packages / "labhost-base.pth").write_text("\n".join([*lines, *map(str, pip_wheels())]) + "\n")
    for name in ("pip", "pip3"):
        (overlay / "bin" / name).write_text(PIP_SCRIPT)
        (overlay / "bin" / name).chmod(0o755)


if __name__ == "__main__":
    create(Path(sys.argv[1]), sys.argv[2:])
