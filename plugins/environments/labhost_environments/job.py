"""What the steps share: their folder, the user's sources, and a way to run tools."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

MAX_REASON_CHARS = 3000


class Refusal(Exception):
    def __init__(self, message: str, code: str = "failed") -> None:
        self.message, self.code = message, code


@dataclass
class Job:
    """See `PackageSources` in the host."""

    folder: Path
    conda: str | None
    indexes: list[str]
    find_links: list[str]
    channels: list[str]
    channel_alias: str

    def index_options(self) -> list[str]:
        """As both pip and uv take them."""
        main, *others = self.indexes or [""]
        links = [each for each in self.find_links if "://" in each or os.path.isdir(each)]
        return [
            f"--index-url={main}" if main else "--no-index",
            *(f"--extra-index-url={each}" for each in others),
            *(f"--find-links={each}" for each in links),
        ]

    def uv(self) -> str | None:
        spec = importlib.util.find_spec("uv")
        return str(importlib.import_module("uv").find_uv_bin()) if spec else None

    def call(self, argv: list[str], failure: str, cwd: str | None = None) -> str:
        """Returns the tool's output. What it says meanwhile is passed on, as progress."""
        with tempfile.TemporaryFile("w+", dir=self.folder, errors="replace") as output:
            tool = subprocess.Popen(
                argv,
                cwd=cwd or self.folder,
                env=self._variables(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                errors="replace",
            )
            said = ""
            for line in tool.stderr or ():
                said = (said + line)[-MAX_REASON_CHARS:]
                if not line.lstrip().startswith(("warning", "Set safety_checks")):
                    print(line, end="", file=sys.stderr, flush=True)
            has_failed = tool.wait() != 0
            output.seek(0)
            printed = output.read()
        if has_failed:
            raise Refusal(f"{failure}:\n{said.strip() or printed[-MAX_REASON_CHARS:].strip()}")
        return printed

    def _variables(self) -> dict[str, str]:
        """The host has weighed the user's settings already."""
        settings = ("UV_", "CONDA_", "MAMBA_", "PIP_INDEX", "PIP_EXTRA", "PIP_FIND", "PIP_NO")
        kept = {name: it for name, it in os.environ.items() if not name.startswith(settings)}
        bundle = kept.get("SSL_CERT_FILE") or kept.get("REQUESTS_CA_BUNDLE")
        return {
            **kept,
            **({"CONDA_SSL_VERIFY": bundle, "MAMBA_SSL_VERIFY": bundle} if bundle else {}),
            "NO_COLOR": "1",
            "UV_CACHE_DIR": str(self.folder / "uv"),
            "UV_LINK_MODE": "copy",
            "UV_SYSTEM_CERTS": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "CONDA_PKGS_DIRS": str(self.folder / "conda" / "pkgs"),
            "MAMBA_ROOT_PREFIX": str(self.folder / "conda"),
        }
