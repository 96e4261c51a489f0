import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import type { Cell } from 'labhost/plugins/kernel/contract'
import { Client } from 'undici'
import { median, milliseconds, python } from './benchmark.ts'

export const command = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const token = 'benchmark-agent-token'

/** `labhost serve` in a process of its own, with default settings and the sandbox on. */
export interface Served {
  pid: number
  open(): Promise<string>
  remove(session: string): Promise<unknown>
  call<Result>(session: string, method: string, input?: object): Promise<Result>
  /** Throws unless the cell ends well. */
  run(session: string, code: string): Promise<Cell>
}

export async function withServer<Result>(
  work: (served: Served) => Promise<Result>,
  args: string[] = [],
  env: NodeJS.ProcessEnv = {},
): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const variables = { LABHOST_AGENT_TOKEN: token, LABHOST_KERNEL_PYTHON: python, LABHOST_SANDBOX: 'required' }
  const child = spawn(
    process.execPath,
    [command, 'serve', '--port', '0', '--data-dir', join(folder, 'data'), ...args],
    {
      cwd: folder,
      env: { ...process.env, ...variables, ...env },
    },
  )
  const exited = once(child, 'exit')
  let log = ''
  child.stderr.on('data', (text) => {
    log += text
  })
  try {
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited])
    const url = /http:\/\/[\d.:]+/.exec(line)?.[0]
    if (!url || !child.pid) throw new Error(`The host did not start: ${log}`)
    const http = new Client(url)
    return await work(servedBy(http, child.pid)).finally(() => http.close())
  } finally {
    child.kill()
    await exited
    rmSync(folder, { recursive: true })
  }
}

function servedBy(http: Client, pid: number): Served {
  async function request<Reply>(method: 'POST' | 'DELETE', path: string, input?: object): Promise<Reply> {
    const headers = { authorization: `Bearer ${token}` }
    const { statusCode, body } = await http.request({ method, path, headers, body: input && JSON.stringify(input) })
    if (statusCode !== 200) throw new Error(await body.text())
    return body.json() as Reply
  }
  const call = async <Result>(session: string, method: string, input: object = {}): Promise<Result> =>
    (await request<{ result: Result }>('POST', `/v1/sessions/${session}/call/${method}`, input)).result
  return {
    pid,
    call,
    open: async () => (await request<{ id: string }>('POST', '/v1/sessions', {})).id,
    remove: (session) => request('DELETE', `/v1/sessions/${session}`),
    async run(session, code) {
      const cell = await call<Cell>(session, 'kernel.execute', { code })
      if (cell.status !== 'ok') throw new Error(JSON.stringify(cell))
      return cell
    },
  }
}

/** The median, in ms. */
export async function timeTrivialCells(
  served: Served,
  session: string,
  count: number,
  code = '1 + 1',
): Promise<number> {
  const times: number[] = []
  for (let cell = 0; cell < count; cell++) times.push(await milliseconds(() => served.run(session, code)))
  return median(times)
}
