import { agrees, py } from './compare.ts'

const counts = { 'counts.csv': 'gene,sample,n\nTP53,a,4\nTP53,b,6\nEGFR,a,1\nEGFR,b,\n' }

agrees(
  'numpy computes, warns and saves',
  py`
    import numpy as np
    matrix = np.random.default_rng(1).normal(size=(40, 3))
    print(np.linalg.svd(matrix)[1].round(6), np.log(np.zeros(1)))
    np.save("matrix.npy", matrix)
    np.savetxt("matrix.tsv", matrix, delimiter="\t")
    matrix`,
)

agrees(
  'numpy maps a file, and prints a table to stdout',
  py`
    import sys, numpy as np
    mapped = np.memmap("m.bin", dtype="f4", mode="w+", shape=(3, 2))
    mapped[:] = np.arange(6).reshape(3, 2)
    mapped.flush()
    np.savetxt(sys.stdout.buffer, mapped, fmt="%.1f")`,
)

agrees(
  'pandas reads, groups and writes',
  py`
    import sys, pandas as pd
    means = pd.read_csv("counts.csv").groupby("gene").n.mean()
    means.to_csv("means.csv")
    means.to_csv(sys.stdout)
    means.to_frame().info()`,
  { files: counts },
)

agrees(
  'pandas prints a wide table as for a terminal',
  'import pandas as pd\nprint(pd.DataFrame([range(30)] * 2).add_prefix("column"))',
)

agrees('pandas reads stdin', 'import sys, pandas as pd\nprint(pd.read_csv(sys.stdin).n.sum())', {
  stdin: counts['counts.csv'],
})

agrees(
  'matplotlib saves the same picture',
  py`
    import matplotlib.pyplot as plt
    figure, axes = plt.subplots(1, 2)
    axes[0].plot([1, 4, 9])
    axes[1].imshow([[1, 2], [3, 4]])
    plt.savefig("figure.png")
    print(figure.get_size_inches(), figure.dpi)
    plt.show()`,
)

agrees(
  'matplotlib takes the backend that a script chooses',
  py`
    import matplotlib
    matplotlib.use("Agg")
    import matplotlib.pyplot as plt
    bars = plt.hist([1, 2, 2, 3])
    # %%
    plt.savefig("hist.png", dpi=50)`,
)

agrees(
  'matplotlib saves a figure that has been shown',
  py`
    import matplotlib.pyplot as plt
    plt.plot([1, 4, 9])
    plt.show()
    plt.savefig("shown.png")`,
)

agrees(
  'h5py writes and reads',
  py`
    import h5py, numpy as np
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("x", data=np.arange(100), compression="gzip", track_times=False).attrs["unit"] = "µm"
    with h5py.File("data.h5") as file:
        print(file["x"][-3:], dict(file["x"].attrs))`,
)

agrees('h5py fails on what is no HDF5', 'import h5py\nh5py.File("counts.csv")', { files: counts, status: 1 })

agrees(
  'numba compiles, caches and prints',
  py`
    import numba
    @numba.njit(cache=True)
    def total(n):
        print("compiled", n)
        return sum(range(n))
    print(total(10))`,
)

agrees('tqdm ends its bar', 'from tqdm import tqdm\nfor i in tqdm(range(5)):\n    tqdm.write(str(i))', {
  stderr: /100%.* 5\/5/,
})

agrees(
  'joblib remembers a result',
  py`
    import tempfile, joblib
    @joblib.Memory(tempfile.mkdtemp(), verbose=0).cache
    def slow(n):
        print("computing", n)
        return n + 1
    print(slow(1), slow(1))
    joblib.dump({"k": 3}, "model.pkl")`,
)

agrees(
  "pickle finds the script's classes",
  py`
    import dataclasses, pickle
    @dataclasses.dataclass
    class Well:
        row: str
    open("well.pkl", "wb").write(pickle.dumps(Well("A")))
    print(pickle.load(open("well.pkl", "rb")))`,
)

agrees(
  'unittest runs its own file',
  py`
    import unittest
    class Sums(unittest.TestCase):
        def test_wrong(self):
            self.assertEqual(1 + 1, 3)
    unittest.main()`,
  { status: 1, stderr: /2 != 3[\s\S]*Ran 1 test/ },
)
