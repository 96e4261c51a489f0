import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readCells } from '../../cli/run/read-cells.ts'
import { py, runPython, userWith } from './compare.ts'
import { notebookOf } from './notebooks.ts'

const cells = [
  '%matplotlib inline\n# %load_ext commented\n# Is this a question?\nlen?',
  '%%time\ntotal = 1',
  'if total:\n    !echo one \\\n  two\n    %cd ..',
  'files = !ls\nspent = %timeit -o 1',
  'ls -l\ncat = 1\n# cat the files, then sort',
  'text = """\n# %%\n# !echo in a string\n"""',
  '%%bash -s "a b"\n# a comment\n\necho "$1"',
  '%%html\n<b>bold</b>',
  '%%writefile notes.txt\nplain',
  '  indented = 1',
  { source: '!echo only here', tags: ['active-ipynb'] },
  { source: '1 / 0', tags: ['parameters', 'raises-exception'] },
]

const convert = py`
  import json, sys, jupytext, nbformat
  notebook = nbformat.read("a.ipynb", 4)
  notebook.metadata.jupytext = json.loads(sys.argv[2])
  notebook.cells.insert(1, nbformat.v4.new_markdown_cell("# Title\n%time isn't run"))
  notebook.cells.insert(3, nbformat.v4.new_raw_cell("raw text"))
  jupytext.write(notebook, "a.py", fmt=sys.argv[1])`

test.each([
  ['py:percent', {}],
  ['py:percent', { notebook_metadata_filter: '-all' }],
  ['py:percent', { cell_markers: '"""' }],
  ['py:percent', { cell_metadata_json: true }],
  ['py:percent', { comment_magics: false }],
  ['py:hydrogen', {}],
])('what jupytext writes as %s with %j gives the notebook again', async (format, settings) => {
  const user = userWith({ 'a.ipynb': notebookOf(cells) })
  const { stderr } = await runPython(user, ['-c', convert, format, JSON.stringify(settings)])
  expect(stderr).toBe('')
  const read = readCells(join(user.cwd, 'a.py'))
  expect(read.map(({ code }) => code)).toEqual(cells.map((cell) => (typeof cell === 'string' ? cell : cell.source)))
  expect(read.map(({ mayFail }) => mayFail)).toEqual(cells.map((_, index) => index === cells.length - 1))
})
