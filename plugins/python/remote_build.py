"""Builds a lock's environment on a target, and says what it holds. It needs only Python 3.8.

It runs there as a kernel would: in the sandbox, with the host's proxy as its way out.
"""

from __future__ import annotations

import fcntl
import hashlib
import html
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import urlopen

MICROMAMBA = "micromamba-1.5.12-0.tar.bz2"
DESCRIBE = """
import importlib.metadata as metadata, json, platform, site, sys
found = {}
for each in metadata.distributions():
    installer, origin = each.read_text("INSTALLER") or "", each.read_text("direct_url.json")
    source = "conda" if "conda" in installer else "local" if origin else "index"
    found.setdefault(each.name, {"name": each.name, "version": each.version, "source": source})
folders = [each for each in sys.path if each in site.getsitepackages()]
print(json.dumps({
    "version": platform.python_version(), "packages": list(found.values()),
    "package_folders": folders,
}))
"""


class Failure(Exception):
    pass


def call(*argv: Any) -> str:
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True)
    if done.returncode:
        raise Failure((done.stderr.strip() or done.stdout.strip())[-2000:])
    return done.stdout


def fetch(url: str) -> bytes:
    try:
        with urlopen(url, timeout=120) as response:
            return bytes(response.read())
    except OSError as error:
        raise Failure(f"Cannot download {url}: {error}") from None


class Builder:
    """See `buildThere` in the host."""

    def __init__(self, request: dict[str, Any], work: Path) -> None:
        self._request, self._sources, self._work = request, request["sources"], work
        self._shared, self._own = Path(request["shared"]), Path(request["own"])
        bundle = os.environ.get("SSL_CERT_FILE")
        os.environ.update(
            {"MAMBA_SSL_VERIFY": bundle} if bundle else {},
            UV_CACHE_DIR=f"{work}/uv-cache",
            UV_LINK_MODE="copy",
            UV_PYTHON_DOWNLOADS="never",
            MAMBA_ROOT_PREFIX=f"{work}/conda",
        )

    def run(self) -> dict[str, Any]:
        request, base, added = self._request, self._shared / "conda", self._own / "conda"
        python = request["python"] or self._shared / "venv/bin/python"
        if not request["python"] and not (self._shared / "left_out").exists():
            self._build(base)
        facts = json.loads(call(python, "-Ic", DESCRIBE))
        has_added = (added / "conda-meta").exists()
        added.mkdir(exist_ok=True)
        is_locked = request["lock"] and not has_added
        if specs := request["add"] or (is_locked and self._specs("conda_added")):
            self._conda(added, specs, request["channels"])
        if not (self._own / "python/bin/pip").exists():
            call(python, "-c", request["overlay"], self._own / "python", *facts["package_folders"])
        left_out = self._shared / "left_out"
        return {
            **facts,
            "executable": str(python),
            "machine": platform.machine(),
            "conda": _conda_packages(base),
            "conda_added": _conda_packages(added),
            "left_out": left_out.read_text().split() if left_out.exists() else [],
        }

    def _build(self, base: Path) -> None:
        lock, venv = self._request["lock"], self._shared / "venv"
        for folder in (base, venv):
            shutil.rmtree(folder, ignore_errors=True)
        minor = lock["python"].rpartition(".")[0]
        python = None if lock["conda"] else shutil.which(f"python{minor}")
        # A version manager's may be only a script, which finds no Python in here.
        if (
            not python
            or subprocess.run([python, "-Ic", "import venv"], capture_output=True).returncode
        ):
            self._conda(base, self._specs("conda") or [f"python={minor}"], [])
            python = str(base / "bin/python")
        print(f"Installing {len(lock['packages'])} Python packages there.", flush=True)
        inherits = ["--system-site-packages"] if lock["conda"] else []
        call(python, "-Im", "venv", "--without-pip", *inherits, venv)
        main, *others = self._sources["indexes"] or ["https://pypi.org/simple"]
        install = [self._uv(main), "pip", "install", "--python", venv / "bin/python"]
        install += [f"--index-url={main}", *(f"--extra-index-url={it}" for it in others)]
        install += [f"--find-links={it}" for it in self._sources["find_links"] if "://" in it]
        install += ["--compile-bytecode"]
        by_source = {
            source: [
                f"{it['name']}=={it['version']}"
                for it in lock["packages"]
                if it["source"] == source
            ]
            for source in ("index", "local")
        }
        left_out = _install_each([*install, "--no-deps"], by_source["index"]) + by_source["local"]
        call(*install, "ipykernel", "pip")
        (self._shared / "left_out").write_text("\n".join(left_out))

    def _specs(self, key: str) -> list[str]:
        """On another platform, only what was asked for has a meaning."""
        packages = self._request["lock"][key]
        if all(re.search(f"/({_subdir()}|noarch)/[^/]+$", each["url"]) for each in packages):
            return [
                f"{_channel(it)}::{it['name']}=={it['version']}={it['build']}" for it in packages
            ]
        wanted = [each for each in packages if each["is_leaf"] or each["name"] == "python"]
        return [f"{_channel(each)}::{each['name']}={each['version']}" for each in wanted]

    def _conda(self, prefix: Path, specs: list[str], channels: list[str]) -> None:
        print("Installing conda packages there.", flush=True)
        alias, tool = self._sources["channel_alias"].rstrip("/"), self._work / "micromamba"
        if not tool.exists():
            packed = io.BytesIO(fetch(f"{alias}/conda-forge/{_subdir()}/{MICROMAMBA}"))
            with tarfile.open(fileobj=packed) as archive:
                _save(tool, (archive.extractfile("bin/micromamba") or io.BytesIO()).read())
        named = [spec.rpartition("::")[0] for spec in specs if "::" in spec]
        wanted = dict.fromkeys([*named, *channels, *self._sources["channels"]])
        urls = [each if "://" in each else f"{alias}/{each}" for each in wanted]
        (prefix / "conda-meta").mkdir(parents=True, exist_ok=True)
        (prefix / "conda-meta/history").touch()
        options = ["--yes", "--quiet", "--override-channels", *(f"--channel={it}" for it in urls)]
        try:
            call(
                tool, "install", "--prefix", prefix, *options, *(it.split("::")[-1] for it in specs)
            )
        except Failure:
            if not _conda_packages(prefix):
                shutil.rmtree(prefix / "conda-meta")
            raise

    def _uv(self, index: str) -> Path:
        page = f"{index.rstrip('/')}/uv/"
        links = map(html.unescape, re.findall(r'href="([^"]+)"', fetch(page).decode()))
        wheel = re.compile(rf"uv-(\d+)\.(\d+)\.(\d+)-.*manylinux_2_17_{platform.machine()}.*\.whl")
        found = [
            (list(map(int, it.groups())), link) for link in links if (it := wheel.search(link))
        ]
        if not found:
            raise Failure(f"{index} has no uv for {platform.machine()}.")
        url, _, sha256 = urljoin(page, max(found)[1]).partition("#sha256=")
        if (data := fetch(url)) and sha256 and hashlib.sha256(data).hexdigest() != sha256:
            raise Failure(f"{url} fails its checksum.")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            [name] = [each for each in archive.namelist() if each.endswith("/scripts/uv")]
            return _save(self._work / "uv", archive.read(name))


def _install_each(install: list[Any], pins: list[str]) -> list[str]:
    """One that no index has for this machine must not cost the others. Returns those."""
    try:
        if pins:
            call(*install, *pins)
        return []
    except Failure as failure:
        if not re.search("No solution found|Failed to build|doesn't have a source", str(failure)):
            raise
    half = len(pins) // 2
    return (
        _install_each(install, pins[:half]) + _install_each(install, pins[half:]) if half else pins
    )


def _conda_packages(prefix: Path) -> list[dict[str, Any]]:
    records = [json.loads(file.read_text()) for file in sorted(prefix.glob("conda-meta/*.json"))]
    keys = ("name", "version", "build", "url", "sha256", "depends")
    return [{key: record.get(key) for key in keys} for record in records]


def _channel(package: dict[str, Any]) -> str:
    return str(package["url"].rsplit("/", 2)[0])


def _subdir() -> str:
    return "linux-" + platform.machine().replace("x86_", "")


def _save(program: Path, data: bytes) -> Path:
    program.write_bytes(data)
    program.chmod(0o755)
    return program


def main(file: str) -> None:
    request = json.loads(Path(file).read_text())
    with open(Path(request["shared"], "lock"), "w") as lock:
        # Lustre and NFS may be mounted with no locks.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        # A node's own /tmp may be too small.
        with tempfile.TemporaryDirectory(dir=request["shared"]) as work:
            try:
                answer = Builder(request, Path(work)).run()
            except Failure as failure:
                sys.exit(str(failure))
    Path(file).write_text(json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1])
