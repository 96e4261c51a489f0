import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { Cell } from 'labhost/plugins/kernel/contract'
import { createTestHost, type TestHostOptions } from 'labhost/testing'
import { afterAll, beforeAll, onTestFinished, vi } from 'vitest'

if (!process.env.LABHOST_TEST_PYTHON) throw new Error('Run the tests with "npm test", which sets up their Python.')
export const python = process.env.LABHOST_TEST_PYTHON

/** `off` on a machine that can have no sandbox. */
export const sandbox = process.env.LABHOST_TEST_SANDBOX

type Host = Awaited<ReturnType<typeof createTestHost>>

function create({ env, ...options }: TestHostOptions = {}) {
  return createTestHost({
    ...(!options.team && { sandbox }),
    ...options,
    env: { LABHOST_KERNEL_PYTHON: python, ...env },
  })
}

/** A host for one test. */
export async function testHost(options?: TestHostOptions) {
  const host = await create(options)
  onTestFinished(() => host.close())
  return host
}

/** A host for a whole file or `describe`, whose tests then share one kernel. */
export function sharedHost(options?: TestHostOptions | (() => TestHostOptions)) {
  const host = {} as Host
  beforeAll(async () => void Object.assign(host, await create(typeof options === 'function' ? options() : options)))
  afterAll(() => host.close())
  return host
}

/** A folder for one test, holding these files. */
export function tempFolder(files: Record<string, string | Uint8Array> = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  return folder
}

export function printed(cell: Cell, name = 'stdout') {
  return cell.outputs
    .map((output) => (output.output_type === 'stream' && output.name === name ? output.text : ''))
    .join('')
}

export function errorOf(cell: Cell) {
  return cell.outputs.find((output) => output.output_type === 'error')
}

export function noticeKinds(cell: Cell) {
  return cell.notices.map(({ kind }) => kind)
}

/** Runs code, and returns the value of its last line through JSON. */
export async function evaluate(host: Pick<Host, 'run'>, code: string) {
  const lines = code.trimEnd().split('\n')
  const cell = await host.run([...lines.slice(0, -1), `print(__import__("json").dumps((${lines.at(-1)})))`].join('\n'))
  if (cell.status !== 'ok')
    throw new Error(`The cell ended as ${cell.status}: ${JSON.stringify(errorOf(cell) ?? cell.notices)}`)
  return JSON.parse(printed(cell).trimEnd().split('\n').at(-1) ?? '')
}

export function eventually<Value>(check: () => Value | Promise<Value>) {
  return vi.waitFor(check, { timeout: 30_000, interval: 25 })
}

export function nextApproval(connection: Pick<Host, 'listApprovals'>) {
  return eventually(
    async () => (await connection.listApprovals())[0] ?? Promise.reject(new Error('Nothing is waiting for approval.')),
  )
}
