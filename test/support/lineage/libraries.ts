// Sessions in which data flows through scientific libraries, and the state that they keep.
import type { Session } from './session.ts'

const tables = 'import pandas as pd\na = pd.read_csv("a.csv")\nb = pd.read_csv("b.csv")\nc = pd.read_csv("c.csv")'
const arrays = 'import numpy as np\na = np.load("a.npy")\nb = np.load("b.npy")\nc = np.load("c.npy")'
const plots = `import matplotlib.pyplot as plt\n${tables}`

export const throughLibraries: Record<string, Session> = {
  'a merge, beside tables that were only looked at': {
    cells: [
      tables,
      'c.head()',
      'print(a.describe(), c.shape)',
      'a.merge(b, on="gene").to_csv("one")',
      'c.to_csv("two")',
    ],
    truth: { one: 'a.csv b.csv', two: 'c.csv' },
  },
  'a new column': {
    cells: [tables, 'a["z"] = b["x"]', 'a.to_csv("one")\nb.to_csv("two")'],
    truth: { one: 'a.csv b.csv', two: 'b.csv' },
  },
  'a table changed in place, through an alias': {
    cells: [tables, 'same = a\nkept = a.copy()', 'same.loc[b.y > 0, "x"] = 0', 'a.to_csv("one")\nkept.to_csv("two")'],
    truth: { one: 'a.csv b.csv', two: 'a.csv' },
  },
  'inplace=True that finds nothing to do': {
    cells: [tables, 'a.fillna(b.x.mean(), inplace=True)', 'a.to_csv("one")'],
    truth: { one: 'a.csv b.csv' },
  },
  'a query that names a variable': {
    cells: [tables, 'limit = b.x.median()', 'a.query("x < @limit").to_csv("one")'],
    truth: { one: 'a.csv b.csv' },
  },
  'a function applied to rows': {
    cells: [tables, 'mean = b.x.mean()\ndef centre(row): return row.x - mean', 'a.apply(centre, axis=1).to_csv("one")'],
    truth: { one: 'a.csv b.csv' },
  },
  'tables gathered in a loop': {
    cells: [
      'import pandas as pd\nother = pd.read_csv("d.csv")\nparts = []',
      'for name in "abc":\n    part = pd.read_csv(f"{name}.csv")\n    parts.append(part)',
      'pd.concat(parts).to_csv("one")\npart.to_csv("two")',
    ],
    truth: { one: 'a.csv b.csv c.csv', two: 'c.csv' },
  },
  'a view of an array': {
    cells: [arrays, 'part = a[500:510]', 'part[3] = b[7]', 'np.save("one.npy", a)\nnp.save("two.npy", b)'],
    truth: { 'one.npy': 'a.npy b.npy', 'two.npy': 'b.npy' },
  },
  'the base of a view': {
    cells: [
      arrays,
      'part = a.reshape(100, -1).T\nkept = a.copy()',
      'a[777] = b[7]',
      'np.save("one.npy", part)\nnp.save("two.npy", kept)',
    ],
    truth: { 'one.npy': 'a.npy b.npy', 'two.npy': 'a.npy' },
  },
  'out= and in-place operators': {
    cells: [arrays, 'same = a', 'np.add(a, b, out=a)', 'a *= c', 'np.save("one.npy", same)\nnp.save("two.npy", c)'],
    truth: { 'one.npy': 'a.npy b.npy c.npy', 'two.npy': 'c.npy' },
  },
  'an array that is resized in place': {
    cells: [
      'import numpy as np\nv = np.zeros(3)',
      'v[0] = num("a.txt")',
      'v.resize(num("b.txt") * 2)',
      'put("one", v)',
    ],
    truth: { one: 'a.txt b.txt' },
  },
  'less usual ways to change a large array': {
    cells: [
      arrays,
      'np.add(a[5:9], num("d.txt"), a[5:9])',
      'b.__setitem__(77, c[1])',
      'put("one", a.sum())\nput("two", b.sum())',
    ],
    truth: { one: 'a.npy d.txt', two: 'b.npy c.npy' },
  },
  'a mapped array': {
    cells: [
      'import numpy as np\nmapped = np.load("a.npy", mmap_mode="r")',
      'b = np.load("b.npy")',
      'put("one", mapped[5])',
    ],
    truth: { one: 'a.npy' },
  },
  "numpy's own generator": {
    cells: [
      'import numpy as np',
      'np.random.seed(num("a.txt"))',
      'np.random.rand(num("b.txt"))',
      'put("one", np.random.rand())',
      'np.random.seed(0)\nput("two", np.random.rand())',
    ],
    truth: { one: 'a.txt b.txt', two: '' },
  },
  "Python's own generator": {
    cells: [
      'import random\nb = num("b.txt")',
      'random.seed(num("a.txt"))',
      'put("one", random.random())\nput("two", b)',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'a generator object': {
    cells: [
      'import numpy as np\nrng = np.random.default_rng(1)',
      'noise = rng.normal(size=num("a.txt"))',
      'put("one", rng.normal())',
    ],
    truth: { one: 'a.txt' },
  },
  'the current figure': {
    cells: [plots, 'plt.plot(a.x)\nplt.plot(b.x)\nplt.savefig("one.png")', 'plt.plot(c.x)\nplt.savefig("two.png")'],
    truth: { 'one.png': 'a.csv b.csv', 'two.png': 'c.csv' },
  },
  'figures closed and begun within a cell': {
    cells: [
      plots,
      'plt.plot(a.x)\nplt.savefig("one.png")\nplt.close()\nplt.plot(b.x)\nplt.savefig("two.png")\nplt.figure()\nc.x.plot()\nplt.savefig("three.png")',
    ],
    truth: { 'one.png': 'a.csv', 'two.png': 'b.csv', 'three.png': 'c.csv' },
  },
  'axes drawn on in later cells': {
    cells: [
      plots,
      'fig, (left, right) = plt.subplots(1, 2)\nother, ax = plt.subplots()',
      'left.plot(a.x)\nax.plot(c.x)',
      'b.plot(ax=right)',
      'fig.savefig("one.png")\nother.savefig("two.png")',
    ],
    truth: { 'one.png': 'a.csv b.csv', 'two.png': 'c.csv' },
  },
  'a style that was read from a file': {
    cells: [
      plots,
      'plt.rcParams["lines.linewidth"] = num("d.txt")',
      'plt.plot(a.x)\nplt.savefig("one.png")\nb.to_csv("two")',
    ],
    truth: { 'one.png': 'a.csv d.txt', two: 'b.csv' },
  },
  'a figure for each sample': {
    cells: [
      'import matplotlib.pyplot as plt, pandas as pd',
      'for name in "abc":\n    plt.figure()\n    plt.plot(pd.read_csv(f"{name}.csv").x)\n    plt.savefig(f"{name}.png")\n    plt.close()',
    ],
    truth: { 'a.png': 'a.csv', 'b.png': 'b.csv', 'c.png': 'c.csv' },
  },
  "a library's option": {
    cells: [
      'import numpy as np\nb = num("b.txt")',
      'np.set_printoptions(precision=num("a.txt"))',
      'put("one", np.array([1 / 3]))\nput("two", b)',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'an environment variable': {
    cells: ['import os\nb = num("b.txt")', 'os.environ["LEVEL"] = str(num("a.txt"))', '!echo $LEVEL > one'],
    truth: { one: 'a.txt' },
  },
  "the user's own module": {
    cells: [
      'b = num("b.txt")',
      'import helpers',
      'helpers.FACTOR = num("a.txt")',
      'put("one", helpers.scale(1))\nput("two", b)',
    ],
    truth: { one: 'a.txt helpers.py', two: 'b.txt' },
  },
  'HDF5 files, which C opens': {
    cells: [
      'import h5py\na = h5py.File("a.h5")\nb = h5py.File("b.h5")',
      'with h5py.File("one.h5", "w") as out:\n    out["x"] = a["x"][:]',
      'put("two", b["x"][:])',
    ],
    truth: { 'one.h5': 'a.h5', two: 'b.h5' },
  },
  'SQLite databases': {
    cells: [
      'import sqlite3\na = sqlite3.connect("file:a.db?mode=ro", uri=True)\nb = sqlite3.connect("b.db")',
      'put("one", a.execute("SELECT x FROM t").fetchall())\nput("two", b.execute("SELECT x FROM t").fetchall())',
    ],
    truth: { one: 'a.db', two: 'b.db' },
  },
  'a data set that is filled after it was made': {
    cells: [
      'import h5py\nfile = h5py.File("one.h5", "w")\nvalues = file.create_dataset("x", (2,), dtype=int)',
      'values[0] = num("a.txt")',
      'file.close()',
    ],
    truth: { 'one.h5': 'a.txt' },
  },
  'a database in memory, with a cursor': {
    cells: [
      'import sqlite3\ndatabase = sqlite3.connect(":memory:")\ncursor = database.cursor()',
      'cursor.execute("CREATE TABLE t AS SELECT ? AS x", [num("a.txt")])',
      'put("one", database.execute("SELECT x FROM t").fetchall())',
    ],
    truth: { one: 'a.txt' },
  },
  'AnnData in a mount': {
    cells: [
      'import anndata\na = anndata.read_h5ad("MOUNT/a.h5ad")\nb = anndata.read_h5ad("MOUNT/b.h5ad")',
      'a.obs["level"] = num("c.txt")',
      'a.obs.to_csv("one")\nput("two", b[:2].X.sum())',
    ],
    truth: { one: 'MOUNT/a.h5ad c.txt', two: 'MOUNT/b.h5ad' },
  },
}
