// Random programs over numbers, lists, dicts, arrays, tables, objects and functions, with aliases among them.
import fc from 'fast-check'

export const inputCount = 6

/** It gives every variable of a program a value that owes nothing to the one before. */
export const preamble = `import random
import numpy as np, pandas as pd
def num(path):
    with open(path) as file: return int(file.read())
def put(path, value):
    with open(path, "w") as file: file.write(str(value))
class Box:
    def __init__(self, value): self.value, self.rows = value, [0]
    def add(self, x): self.value += x
random.seed(0)
${[0, 1, 2]
  .map(
    (each) => `n${each} = num("in${each}")
l${each} = [${each}]
d${each} = {"p": 1, "q": 2, "rows": [3]}
v${each} = np.zeros(20_000, dtype=int)
t${each} = pd.DataFrame({"x": [1, 2, 3], "y": [6, 5, 4]})
o${each} = Box(${each})
def f${each}(x): return x`,
  )
  .join('\n')}`

/** A capital stands for any variable of its kind, IN for an input, KEY for a key, and OUT for a new file. */
const simple = [
  ...['N = num("IN")', 'N = num("IN") + N', 'N = (N + 3 * N) % 1009', 'N += N', 'N = N if N % 2 else N'],
  ...['L = [N]', 'L = L', 'L = L[:2] + L[:2]', 'L.append(N)', 'L.extend(L[:2])', 'L += [N]', 'L[0] = N', 'L.sort()'],
  ...['N = sum(L)', 'L = [x + N for x in L]', 'L = L if N % 2 else L', 'L = [L, L][N % 2]'],
  ...['D[KEY] = N', 'N = D[KEY]', 'D = D', 'D = dict(D)', 'D.update(p=N)', 'D["pq"[N % 2]] = N', 'D[KEY] += N'],
  ...['D["rows"] = L', 'L = D["rows"]', 'D["rows"].append(N)'],
  ...['V = V', 'V = V.copy()', 'V = V[3:]', 'V[77] = N', 'V[N % 50] = 1', 'V += N', 'np.maximum(V[:9], N, out=V[:9])'],
  ...['N = int(V.sum() % 1009)', 'T = T', 'T = T.copy()', 'T["x"] = N', 'T.loc[N % 3, "y"] = N'],
  ...['T.sort_values("y", inplace=True)', 'N = int(T.x.iloc[0] + T.y.iloc[1])'],
  ...['O = O', 'O = Box(N)', 'O.value = N', 'O.add(N)', 'N = O.value', 'O.rows = L', 'O.rows.append(N)', 'L = O.rows'],
  ...['N = F(N)', 'F(N)', 'F = lambda x: x + N', 'random.seed(N)', 'N = random.randrange(1000)'],
]
const compound = [
  'def F(x): return x + N + L[0]',
  'def F(x):\n    L.append(x)\n    return x',
  'def F(x):\n    global n0\n    if x % 2: n0 = x\n    return x',
  'if N % 2:\n    SIMPLE',
  'if N % 2:\n    SIMPLE\nelse:\n    SIMPLE',
  'for _ in range(N % 3):\n    SIMPLE\n    SIMPLE',
  'for turn in "ab":\n    SIMPLE\n    put("OUT" + turn, N)\n    SIMPLE',
  'try:\n    1 // (N % 2)\n    SIMPLE\nexcept ZeroDivisionError:\n    SIMPLE',
  'if N:\n    SIMPLE\n    for turn in "ab":\n        SIMPLE\n        put("OUT" + turn, N)\n    SIMPLE\n    put("OUT", N)',
  'try:\n    for turn in "ab":\n        put("OUT" + turn, L)\n        1 // (N % 2)\n        SIMPLE\nexcept ZeroDivisionError:\n    SIMPLE',
  'put("OUT", N); N = num("OUT") + 1',
]
const written = ['N', 'L', 'D', 'V.sum()', 'T', 'vars(O)'].map((value) => `put("OUT", ${value})`)

/** Each is the cells that follow the preamble. */
export function programs(seed: number, count: number): string[][] {
  const choices = fc.sample(fc.infiniteStream(fc.noBias(fc.nat())), { seed, numRuns: 1 })[0]
  const pick = <Item>(items: Item[]) => items[choices.next().value % items.length]
  let files = 0
  const statement = (template: string) =>
    template
      .replaceAll('SIMPLE', () => pick(simple))
      .replaceAll('OUT', `out${files++}`)
      .replaceAll('IN', () => `in${choices.next().value % inputCount}`)
      .replaceAll('KEY', () => pick(['"p"', '"q"']))
      .replace(/(?<![\w.])[NLDVTOF]\b/g, (kind) => `${kind.toLowerCase()}${pick([0, 1, 2])}`)
  const cell = () => Array.from({ length: 6 }, () => statement(pick(pick([simple, simple, simple, compound, written]))))
  const all = [0, 1, 2].flatMap((each) =>
    written.map((line) => line.replace(/\b([NLDVTO])\b/, (kind) => kind.toLowerCase() + each)),
  )
  return Array.from({ length: count }, () =>
    [...Array.from({ length: 6 }, cell), all.map(statement)].map((lines) => lines.join('\n')),
  )
}
