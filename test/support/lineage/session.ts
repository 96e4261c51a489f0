// Runs sessions whose true lineage is known.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import bash from 'labhost/plugins/bash'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import { afterAll, beforeAll, expect } from 'vitest'
import { errorOf, python, testHost } from '../host.ts'

export const restart = Symbol('restart')

export interface Session {
  /** MOUNT stands for the mounted folder. A cell that is meant to fail ends in "# fails". */
  cells: (string | typeof restart)[]
  /** By output, every file that another content of which could have changed it. */
  truth: Record<string, string>
}

/** Short ways to read a number and to write a value. */
const firstCell = `
def num(path):
    with open(path) as file: return int(file.read())
def put(path, value):
    with open(path, "w") as file: file.write(str(value))`

const rules = [{ method: 'bash', decision: 'allow' as const }]

export function sharedInputs() {
  const inputs = { workspace: '', mount: '' }
  let root = ''
  beforeAll(() => {
    root = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
    Object.assign(inputs, { workspace: join(root, 'workspace'), mount: join(root, 'mount') })
    for (const folder of Object.values(inputs)) mkdirSync(folder)
    execFileSync(python, [fileURLToPath(new URL('make_inputs.py', import.meta.url)), inputs.workspace, inputs.mount])
  })
  afterAll(() => rmSync(root, { recursive: true }))
  return inputs
}

export async function runSession({ cells }: Pick<Session, 'cells'>, inputs: ReturnType<typeof sharedInputs>) {
  const host = await testHost({ plugins: [files, data, bash], mounts: [inputs.mount], rules })
  cpSync(inputs.workspace, host.workspace, { recursive: true })
  for (const code of [firstCell, ...cells]) {
    if (code === restart) await host.call('kernel.restart')
    const source = (code === restart ? firstCell : code).trimStart().replaceAll('MOUNT', inputs.mount)
    const cell = await host.run(source)
    expect(cell.status, `${source}\n${JSON.stringify(errorOf(cell))}`).toBe(source.endsWith('# fails') ? 'error' : 'ok')
    expect(JSON.stringify(cell.outputs)).not.toContain('labhost_kernel')
  }
  return host
}
