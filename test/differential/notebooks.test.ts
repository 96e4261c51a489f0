import { expect, test } from 'vitest'
import { py } from './compare.ts'
import { notebookOf, runBothWays } from './notebooks.ts'

test.each([
  ['last expressions', ['x = 6\nx * 7', 'x;', '_ + 1', '{"b": {2, 1}, "a": None}']],
  ['a table', ['import pandas as pd\ntable = pd.DataFrame({"n": [1.5, None]})\ntable', 'display(table.n)']],
  [
    'a figure',
    ['import matplotlib.pyplot as plt\nplt.plot([1, 4, 9]);', 'plt.bar("ab", [1, 2])\nplt.savefig("b.png")'],
  ],
  [
    'shell escapes',
    ['name = "wells"\n!echo {name} $name; echo no >&2', '!touch a b; ls', 'found = !ls\nfound', '!exit 3\n_exit_code'],
  ],
  [
    'magics',
    [
      '%%writefile tools.py\nscale = 3',
      '%run tools.py\nscale',
      '%%bash\necho $((6 * 7))',
      '%%capture got\nprint(1)',
      'got.stdout',
    ],
  ],
  ['top-level await', ['import asyncio\nawait asyncio.sleep(0.01, "woke")']],
  ['tags', [{ source: '1 / 0', tags: ['raises-exception'] }, { source: 'no', tags: ['skip-execution'] }, '"end"']],
  ['a failure', ['print("a")', '{}["gene"]', 'print("b")']],
  [
    'displays that change',
    [
      'shown = display("old", display_id=True)',
      'shown.update("new")',
      'from IPython.display import clear_output\nprint("gone")\nclear_output()\nprint("kept")',
    ],
  ],
  ['logging and warnings', ['import logging, warnings\nlogging.warning("low")\nwarnings.warn("few")']],
])('a notebook with %s gives what nbclient gives', async (name, cells) => {
  const { plain, hosted, stderr } = await runBothWays('a.ipynb', notebookOf(cells))
  expect(plain.failed).toBe(name === 'a failure')
  expect(hosted, stderr).toEqual(plain)
})

test('a figure that cannot be drawn passes under nbclient, and labhost says why it fails', async () => {
  const cell = 'import matplotlib.pyplot as plt\nplt.title(r"$\\badmacro$");'
  const { plain, hosted, stderr } = await runBothWays('a.ipynb', notebookOf([cell]))
  expect([plain.failed, hosted.failed]).toEqual([false, true])
  expect(stderr).toMatch(/badmacro[\s\S]*showed an exception/)
})

test('a percent script gives what its notebook gives', async () => {
  const script = py`
    # %%
    # %env SAMPLE=s1
    import os
    # !echo made > made.txt
    os.environ["SAMPLE"]
    # %% language="bash"
    # echo from-bash
    # %% tags=["skip-execution"]
    print("must not run")
    # %% A title tags=["raises-exception"]
    1 / 0
    # %% [markdown]
    # !touch prose
    # %%
    # %%capture got
    print("caught")
    # %%
    got.stdout`
  const { plain, hosted, stderr } = await runBothWays('a.py', script)
  expect(plain.cells).toHaveLength(5)
  expect(hosted, stderr).toEqual(plain)
  expect(stderr).toContain('line 9 is skipped')
})
