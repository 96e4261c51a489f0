import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'

const analysis = `import os
raw = open("raw.txt").read()
unrelated = open("other.txt").read()
os.makedirs("out", exist_ok=True)
with open("out/clean.txt", "w") as file:
    file.write(raw.upper())
# %%
print(unrelated)
!cat out/clean.txt labels.txt > out/result.txt
`
const files = { 'analysis.py': analysis, 'raw.txt': 'raw\n', 'other.txt': 'other\n', 'labels.txt': 'labels\n' }
const withoutIds = (text: string) => text.replaceAll(/cell_\w+/g, 'CELL')

test('labhost why draws the tree, marks what has changed, and gives a script that makes the file again', async () => {
  const { labhost, cwd } = testUser(files)
  expect(await labhost(['run', 'analysis.py'])).toMatchObject({ status: 0 })
  const { stdout: script } = await labhost(['why', 'out/result.txt', '--script'])
  writeFileSync(join(cwd, 'labels.txt'), 'edited\n')

  const { stdout, stderr, status } = await labhost(['why', 'out/result.txt'])
  expect([withoutIds(stdout), stderr, status]).toEqual([
    `out/result.txt  made by CELL
├── out/clean.txt  made by CELL
│   └── raw.txt
└── labels.txt  CHANGED since it was read

CELL
  raw = open("raw.txt").read()
  with open("out/clean.txt", "w") as file:
      file.write(raw.upper())

CELL
  !cat out/clean.txt labels.txt > out/result.txt
`,
    '',
    0,
  ])

  for (const name of ['out', 'other.txt']) rmSync(join(cwd, name), { recursive: true })
  writeFileSync(join(cwd, 'again.py'), script)
  expect(await labhost(['run', 'again.py'])).toMatchObject({ status: 0 })
  expect(readFileSync(join(cwd, 'out/result.txt'), 'utf8')).toBe('RAW\nedited\n')
  expect((await labhost(['sessions', '--json'])).json().sessions).toHaveLength(2)
})

test('a file that no cell wrote, one that was edited since, and one that is not there', async () => {
  const { labhost, cwd } = testUser(files)
  await labhost(['run', 'analysis.py'])
  expect(await labhost(['why', 'raw.txt'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('No cell wrote'),
  })
  writeFileSync(join(cwd, 'out/clean.txt'), 'by hand')
  expect((await labhost(['why', 'out/clean.txt', '--json'])).json()).toMatchObject({
    changed: true,
    complete: false,
    inputs: [{ filename: 'raw.txt', changed: false }],
  })
  expect(await labhost(['why', 'none.txt'])).toMatchObject({ status: 1, stderr: expect.stringContaining('none.txt') })
})

test('with no sandbox, it says that the record may not be complete', async () => {
  const { labhost } = testUser(files, { LABHOST_SANDBOX: 'off' })
  await labhost(['run', 'analysis.py'])
  const why = (await labhost(['why', 'out/result.txt', '--json'])).json()
  expect(why.inputs.map(({ filename }) => filename).sort()).toEqual(['labels.txt', 'out/clean.txt', 'raw.txt'])
  expect(why).toMatchObject({ complete: false, gaps: [expect.stringContaining('subprocesses')] })
})
