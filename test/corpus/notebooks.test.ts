import { execFile } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { corpus } from '../support/corpus.ts'
import { python } from '../support/host.ts'
import { comparable } from '../support/notebook.ts'

const withNbclient = `
import json, sys, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], as_version=4)
nbclient.execute(notebook, kernel_name="python3", allow_errors=True)
print(json.dumps([cell.outputs for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]))
`

const notebooks = readdirSync(corpus('notebooks')).filter((name) => name.endsWith('.ipynb'))

test('the corpus has notebooks', () => expect(notebooks.length).toBeGreaterThanOrEqual(4))

test.each(notebooks)('%s gives the outputs that nbclient gives', async (name) => {
  const user = testUser()
  const file = corpus('notebooks', name)
  const env = { ...user.env, PATH: `${dirname(python)}:${process.env.PATH}` }
  const reference = await promisify(execFile)(python, ['-c', withNbclient, file], {
    cwd: user.cwd,
    env,
    maxBuffer: 1e8,
  })
  const expected = JSON.parse(reference.stdout).map(comparable)

  const { cells } = (await user.labhost(['run', file, '--keep-going', '--json'])).json()
  expect(expected.flat()).not.toEqual([])
  expect(cells.map(({ outputs }) => comparable(outputs))).toEqual(expected)
})
