import { describe, expect, test } from 'vitest'
import { printed } from '../support/host.ts'
import { agrees, py, userWith } from './compare.ts'
import { notebookOf } from './notebooks.ts'

const startMethods = ['fork', 'spawn', 'forkserver']

async function runNotebook(...cells: string[]) {
  const user = userWith({ 'a.ipynb': notebookOf(cells), 'data.txt': 'seven' })
  const ran = await user.labhost(['run', 'a.ipynb', '--json', '--timeout', '150'])
  return { ...ran, last: ran.json().cells.at(-1) }
}

describe.each(startMethods)('under %s', (method) => {
  agrees(
    'a pool has its initializer, classes and output',
    py`
      import dataclasses, multiprocessing, sys
      offset = None
      @dataclasses.dataclass
      class Result:
          value: int
      def begin(given):
          global offset
          offset = given
      def work(n):
          print("working on", n, flush=True)
          return Result(n + offset)
      if __name__ == "__main__":
          with multiprocessing.get_context(sys.argv[1]).Pool(1, begin, (10,)) as pool:
              print(pool.map(work, range(3)))`,
    { args: [method] },
  )

  test("workers have `host`, and a cell's functions and classes", async () => {
    const { last, stderr } = await runNotebook(
      py`
        import dataclasses, functools, multiprocessing, xml.dom.minidom
        from concurrent.futures import ProcessPoolExecutor
        offset = None
        @dataclasses.dataclass
        class Result:
            value: int
        @functools.cache
        def factorial(n):
            return n * factorial(n - 1) if n else 1
        def begin(given):
            global offset
            offset = given
        def work(n, scale=2):
            xml.dom.minidom.parseString("<a/>")
            print("working on", n)
            return Result(scale * factorial(n) + offset + len(host.read_file("data.txt")["content"]))`,
      `context = multiprocessing.get_context("${method}")`,
      py`
        with ProcessPoolExecutor(1, context, begin, (100,)) as pool:
            size = len(host.read_file("data.txt")["content"])
            print(list(pool.map(work, [3, 4])) == [Result(112 + size), Result(148 + size)])
            print(pool.submit(host.read_file, "absent").exception().code)`,
    )
    expect(printed(last), stderr).toBe('working on 3\nworking on 4\nTrue\nnot_found\n')
  })
})

test('a function that a forked pool has never seen fails with the remedy', async () => {
  const { last } = await runNotebook(
    'import multiprocessing\npool = multiprocessing.get_context("fork").Pool(1)',
    'def late(n): return n\npool.map(late, [1])',
  )
  expect(last.outputs.at(-1).evalue).toContain('Define it before you start the pool')
})

test('a script with no main guard can spawn workers', async () => {
  const script = py`
    import multiprocessing
    print("once")
    def count(_): return host.list_dir(".")["count"]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(count, [0]) == [count(0)])`
  expect(await userWith({ 'a.py': script }).labhost(['run', 'a.py'])).toMatchObject({ stdout: 'once\nTrue\n' })
})

test('joblib and dask workers have `host`', async () => {
  const { last, stderr } = await runNotebook(py`
    import dask, distributed, joblib
    def read(name):
        return "seven" in host.read_file(name)["content"]
    def imports():
        import host
        return callable(host.science.iter)
    print(joblib.Parallel(2)([joblib.delayed(read)("data.txt"), joblib.delayed(imports)()]))
    print(dask.delayed(read)("data.txt").compute(scheduler="processes", num_workers=1))
    with distributed.Client(n_workers=1, dashboard_address=None) as client:
        print(client.submit(read, "data.txt").result())`)
  expect(printed(last), stderr).toBe('[True, True]\nTrue\nTrue\n')
})

agrees(
  "a worker's exception reaches the script",
  py`
    from concurrent.futures import ProcessPoolExecutor
    def work(n):
        return 1 / n
    if __name__ == "__main__":
        with ProcessPoolExecutor(2) as pool:
            print(list(pool.map(work, [1, 0])))`,
  { status: 1 },
)

agrees(
  'a process that is left running is waited for, and a manager is not',
  py`
    import multiprocessing, time
    def work():
        time.sleep(0.5)
        print("late")
    if __name__ == "__main__":
        manager = multiprocessing.Manager()
        print(list(manager.list([1])))
        multiprocessing.Process(target=work).start()`,
)

agrees(
  'a forked copy of the script ends by itself',
  py`
    import os, sys
    if os.fork() == 0:
        print("child")
        sys.exit(5)
    print(os.waitstatus_to_exitcode(os.wait()[1]))`,
  { stderr: /^/ },
)

agrees(
  'joblib maps a large array into its workers',
  py`
    import joblib, numpy as np
    data = np.arange(1_000_000.0)
    print(joblib.Parallel(2)(joblib.delayed(lambda a, i: float(a[i::2].sum()))(data, i) for i in range(2)))`,
)

agrees(
  'dask computes in threads and in processes',
  py`
    import dask.array, dask.bag
    def cube(n):
        return n ** 3
    if __name__ == "__main__":
        print(dask.array.arange(1000, chunks=100).sum().compute())
        print(dask.bag.from_sequence(range(4)).map(cube).compute(num_workers=1))`,
)
