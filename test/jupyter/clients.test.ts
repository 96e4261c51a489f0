import { execFile } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { corpus } from '../support/corpus.ts'
import { python } from '../support/host.ts'
import { comparable, installKernelspecs } from '../support/notebook.ts'

async function jupyterUser() {
  const user = testUser({}, { PATH: `${dirname(python)}:${process.env.PATH}` })
  const run = async (program: string, ...args: string[]) =>
    (await promisify(execFile)(program, args, { cwd: user.cwd, env: user.env, maxBuffer: 1e8 })).stdout
  await installKernelspecs(user)
  return { ...user, run }
}

test.each([
  ['labhost', 'python3', 'python', 11],
  ['labhost-r', 'ir', 'r', 9],
])('%s passes jupyter_kernel_test wherever %s does', async (ours, plain, language, atLeast) => {
  const { run } = await jupyterUser()
  if (plain === 'ir') await run('Rscript', '-e', 'IRkernel::installspec()')
  const endsOf = async (name: string) =>
    JSON.parse(await run(python, join(import.meta.dirname, 'conformance.py'), name, language))
  const passed = Object.entries(await endsOf(plain)).filter(([, end]) => end === 'passed')
  expect(passed.length).toBeGreaterThanOrEqual(atLeast)
  expect(await endsOf(ours)).toMatchObject(Object.fromEntries(passed))
})

const clients = {
  nbclient: `notebook = nbformat.read(source, as_version=4)
nbclient.execute(notebook, kernel_name=kernel, allow_errors=True)
nbformat.write(notebook, target)`,
  papermill: `with contextlib.suppress(papermill.PapermillExecutionError):
    papermill.execute_notebook(source, target, kernel_name=kernel, progress_bar=False)`,
}

describe.each(Object.entries(clients))('%s', (_, code) => {
  const program = `import contextlib, sys, nbclient, nbformat, papermill\nsource, target, kernel = sys.argv[1:]\n${code}`

  test.each(readdirSync(corpus('notebooks')).filter((name) => name.endsWith('.ipynb')))(
    'gives %s the same outputs',
    async (name) => {
      const { run, home } = await jupyterUser()
      async function outputsOn(kernel: string) {
        await run(python, '-c', program, corpus('notebooks', name), join(home, 'out.ipynb'), kernel)
        const { cells } = JSON.parse(readFileSync(join(home, 'out.ipynb'), 'utf8'))
        return cells.map(({ outputs = [] }) => comparable(outputs))
      }
      const expected = await outputsOn('python3')
      expect(expected.flat()).not.toEqual([])
      expect(await outputsOn('labhost')).toEqual(expected)
    },
  )
})
