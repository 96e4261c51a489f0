// Sessions in which data flows through Python's own names and objects.
import { restart, type Session } from './session.ts'

const abc = 'a = num("a.txt")\nb = num("b.txt")\nc = num("c.txt")'

export const throughVariables: Record<string, Session> = {
  'two results in one cell': {
    cells: [`${abc}\nput("one", a + 1)\nput("two", b * c)`],
    truth: { one: 'a.txt', two: 'b.txt c.txt' },
  },
  'a name used again': {
    cells: ['x = num("a.txt")', 'put("one", x)', 'x = num("b.txt")', 'put("two", x)'],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'a value taken before its source is bound again': {
    cells: ['x = num("a.txt")', 'y = x * 2', 'x = num("b.txt")', 'put("one", y)'],
    truth: { one: 'a.txt' },
  },
  'a cell run twice, with an edit': {
    cells: ['x = num("a.txt")\nput("one", x)', 'x = num("b.txt")\nput("one", x)'],
    truth: { one: 'b.txt' },
  },
  'augmented assignment': {
    cells: [abc, 'total = a', 'total += b', 'put("one", total)\nput("two", a)'],
    truth: { one: 'a.txt b.txt', two: 'a.txt' },
  },
  'an alias of a list': {
    cells: [abc, 'rows = [a]\nsame = rows', 'same.append(b)', 'put("one", rows)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a copy of a list': {
    cells: [abc, 'rows = [a]\nother = list(rows)', 'other.append(b)', 'put("one", rows)\nput("two", other)'],
    truth: { one: 'a.txt', two: 'a.txt b.txt' },
  },
  'a list inside a dict': {
    cells: [abc, 'inner = [a]\nouter = {"rows": inner}', 'inner.append(b)', 'put("one", outer)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a part changed through its container': {
    cells: [abc, 'inner = [a]\nouter = {"rows": inner}', 'outer["rows"].append(b)', 'put("one", inner)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a dict of results, read by key': {
    cells: [abc, 'found = {}', 'found["a"] = a', 'found["b"] = b', 'put("one", found["a"])\nput("two", found)'],
    truth: { one: 'a.txt', two: 'a.txt b.txt' },
  },
  'a key that is set again': {
    cells: [abc, 'found = {}', 'found["k"] = a', 'found["k"] = b', 'put("one", found["k"])'],
    truth: { one: 'b.txt' },
  },
  'a change that happens to change nothing': {
    cells: [abc, 'kept = {1}', 'kept.discard(a)', 'put("one", kept)'],
    truth: { one: 'a.txt' },
  },
  'a long list': {
    cells: [abc, 'rows = list(range(50_000))', 'rows[31_337] = a', 'put("one", sum(rows))'],
    truth: { one: 'a.txt' },
  },
  'an alias into a long list of lists': {
    cells: [abc, 'rows = [[n] for n in range(5000)]', 'row = rows[2500]', 'row.append(a)', 'put("one", rows)'],
    truth: { one: 'a.txt' },
  },
  "a function's globals, as they are when it is called": {
    cells: [abc, 'factor = a\ndef scale(x): return x * factor', 'factor = b', 'put("one", scale(c))'],
    truth: { one: 'b.txt c.txt' },
  },
  'a function that calls another': {
    cells: [abc, 'def inner(): return a\ndef outer(): return inner() + 1', 'put("one", outer())'],
    truth: { one: 'a.txt' },
  },
  'a function that binds a global': {
    cells: [abc, 'def load():\n    global level\n    level = b', 'level = a', 'load()', 'put("one", level + a)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a function that changes its argument': {
    cells: [abc, 'def add(rows, x): rows.append(x)', 'rows = []', 'add(rows, a)', 'put("one", rows)\nput("two", b)'],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'a default argument and a closure': {
    cells: [
      abc,
      'def adder(n, more=b):\n    return lambda x: x + n + more',
      'add = adder(a)',
      'a = b = c',
      'put("one", add(1))',
    ],
    truth: { one: 'a.txt b.txt' },
  },
  'a closure that counts': {
    cells: [
      abc,
      'def counter():\n    n = 0\n    def add(x):\n        nonlocal n\n        n += x\n        return n\n    return add',
      'add = counter()',
      'add(a)',
      'put("one", add(b))',
    ],
    truth: { one: 'a.txt b.txt' },
  },
  'a cached reader': {
    cells: [
      'import functools\n@functools.cache\ndef load(path): return num(path)',
      'load("a.txt")',
      'put("one", load("a.txt"))',
    ],
    truth: { one: 'a.txt' },
  },
  'objects of one class': {
    cells: [
      abc,
      'class Tally:\n    def __init__(self): self.n = 0\n    def count(self, x): self.n += x',
      'first = Tally()\nsecond = Tally()',
      'first.count(a)\nsecond.count(b)',
      'put("one", first.n)\nput("two", second.n)',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  "a class's attribute": {
    cells: [abc, 'class Setting: level = 0', 'given = Setting()', 'Setting.level = a', 'put("one", given.level)'],
    truth: { one: 'a.txt' },
  },
  'calls whose results are only shown': {
    cells: [abc, 'class Tag:\n    def __init__(self, x): self.x = x', 'Tag(a)', 'set([b])', 'put("one", [c])'],
    truth: { one: 'c.txt' },
  },
  'a dataclass': {
    cells: [
      abc,
      'from dataclasses import dataclass, field\n@dataclass\nclass Run:\n    rows: list = field(default_factory=list)',
      'run = Run()\nother = Run([c])',
      'run.rows.append(a)',
      'put("one", run)',
    ],
    truth: { one: 'a.txt' },
  },
  'a branch that is taken': {
    cells: [abc, 'x = 0', 'if a > 0:\n    x = b', 'put("one", x)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a branch that is not taken': {
    cells: [abc, 'x = c', 'if a > 100:\n    x = 0', 'put("one", x)'],
    truth: { one: 'a.txt c.txt' },
  },
  'a change to whichever was chosen': {
    cells: [abc, 'low, high = [0], [1]', 'chosen = high if a > 100 else low', 'chosen.append(0)', 'put("one", high)'],
    truth: { one: 'a.txt' },
  },
  'a while loop': {
    cells: [abc, 'n = 0', 'while n < a * 5:\n    n += b', 'put("one", n)'],
    truth: { one: 'a.txt b.txt' },
  },
  'an exception that is handled': {
    cells: [abc, 'try:\n    x = 1 / (a - 2)\nexcept ZeroDivisionError:\n    x = b', 'put("one", x)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a comprehension whose variable hides another': {
    cells: [abc, 'squares = [a * a for a in range(b)]', 'put("one", squares)\nput("two", a)'],
    truth: { one: 'b.txt', two: 'a.txt' },
  },
  'a generator that reads when it is asked': {
    cells: ['values = (num(f"{n}.txt") for n in "ab")', 'put("one", list(values))'],
    truth: { one: 'a.txt b.txt' },
  },
  'an iterator that is partly used up': {
    cells: [abc, 'numbers = iter(range(100))', 'for _ in range(a): next(numbers)', 'put("one", next(numbers))'],
    truth: { one: 'a.txt' },
  },
  'a file that stays open for reading': {
    cells: ['table = open("a.csv")', 'header = table.readline()', 'b = num("b.txt")', 'put("one", table.read())'],
    truth: { one: 'a.csv' },
  },
  'a file that stays open for writing': {
    cells: [abc, 'log = open("one", "w")', 'log.write(str(a))', 'put("two", c)', 'print(b, file=log)', 'log.close()'],
    truth: { one: 'a.txt b.txt', two: 'c.txt' },
  },
  'a cell that fails halfway': {
    cells: ['x = y = 0', 'x = num("a.txt")\n1 / 0\ny = num("b.txt")  # fails', 'put("one", [x, y])'],
    truth: { one: 'a.txt' },
  },
  'a loop that fails halfway': {
    cells: ['rows = []', 'for n in "abz": rows.append(num(f"{n}.txt"))  # fails', 'put("one", rows)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a read that fails': {
    cells: ['x = num("a.txt")', 'x = num("a.csv")  # fails', 'put("one", x)'],
    truth: { one: 'a.txt' },
  },
  'a deleted name': {
    cells: [abc, 'x = a', 'del x', 'x = b', 'put("one", x)'],
    truth: { one: 'b.txt' },
  },
  'names in a string': {
    cells: [abc, 'x = eval("a + b + c")', 'exec("y = x * 2")', 'put("one", y)'],
    truth: { one: 'a.txt b.txt c.txt' },
  },
  "an earlier cell's shown result": {
    cells: [abc, 'a * 7', 'put("one", _)'],
    truth: { one: 'a.txt' },
  },
  'magics that run code': {
    cells: [abc, '%time x = a + 1', '%%capture\ny = x * b', '%%time\nz = y + 1', 'put("one", z)'],
    truth: { one: 'a.txt b.txt' },
  },
  'a thread that is joined later': {
    cells: [
      'import threading\nfound = []\nb = num("b.txt")',
      'worker = threading.Timer(0.1, lambda: found.append(num("a.txt")))\nworker.start()',
      'put("two", b)',
      'worker.join()',
      'put("one", found)',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'a pool of threads': {
    cells: [
      'from concurrent.futures import ThreadPoolExecutor\nc = num("c.txt")',
      'with ThreadPoolExecutor(2) as pool:\n    values = list(pool.map(num, ["a.txt", "b.txt"]))',
      'put("one", values)\nput("two", c)',
    ],
    truth: { one: 'a.txt b.txt', two: 'c.txt' },
  },
  'a future': {
    cells: [
      'from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)',
      'future = pool.submit(num, "a.txt")',
      'b = num("b.txt")',
      'put("one", future.result())\nput("two", b)',
    ],
    truth: { one: 'a.txt', two: 'b.txt' },
  },
  'a pool of processes': {
    cells: [
      'import multiprocessing\nc = num("c.txt")',
      'with multiprocessing.get_context("fork").Pool(2) as pool:\n    values = pool.map(num, ["a.txt", "b.txt"])',
      'put("one", values)',
    ],
    truth: { one: 'a.txt b.txt' },
  },
  'awaited work': {
    cells: [
      `import asyncio\n${abc}`,
      'async def later(x):\n    await asyncio.sleep(0)\n    return x + a',
      'x = await later(b)',
      'put("one", x)',
    ],
    truth: { one: 'a.txt b.txt' },
  },
  'variables that were brought back': {
    cells: [abc, 'x = a + b', restart, 'host.kernel.restore()', 'put("one", x)'],
    truth: { one: 'a.txt b.txt' },
  },
}
