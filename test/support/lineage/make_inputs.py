"""Writes the files that the sessions read. Each has other numbers, so a mix-up shows."""

import sqlite3
import sys
from pathlib import Path

import anndata
import h5py
import numpy as np

workspace, mount = map(Path, sys.argv[1:])
(workspace / "samples").mkdir()
for number, name in enumerate("abcd", start=2):
    (workspace / f"{name}.txt").write_text(f"{number}\n")
    rows = "".join(f"g{row},{row * number},{(row + number) % 3}\n" for row in range(6))
    (workspace / f"{name}.csv").write_text(f"gene,x,y\n{rows}")
    (workspace / "samples" / f"{name}.txt").write_text(f"{number * 10}\n")
    np.save(workspace / f"{name}.npy", np.arange(100_000.0) * number)
    with h5py.File(workspace / f"{name}.h5", "w") as file:
        file["x"] = np.arange(4) * number
    anndata.AnnData(np.arange(12.0).reshape(4, 3) * number).write_h5ad(mount / f"{name}.h5ad")
    with sqlite3.connect(workspace / f"{name}.db") as database:
        database.execute(f"CREATE TABLE t AS SELECT {number} AS x")
(workspace / "helpers.py").write_text("FACTOR = 2\ndef scale(x):\n    return x * FACTOR\n")
(workspace / "tool.py").write_text(
    "import sys\nopen(sys.argv[2], 'w').write(open(sys.argv[1]).read() * 2)\n"
)
