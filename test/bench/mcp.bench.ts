import { execFile } from 'node:child_process'
import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport, type StdioServerParameters } from '@modelcontextprotocol/client/stdio'
import { alternate, type Benchmark, type Comparison, milliseconds, python } from './benchmark.ts'
import { command } from './served.ts'

const rounds = 11
const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url))

/** From the spawn, by way of the list of tools as a client would go, to the end of `work`. */
async function timeClient(
  server: Omit<StdioServerParameters, 'command'>,
  work?: (client: Client) => unknown,
): Promise<number> {
  const client = new Client({ name: 'bench', version: '1' })
  return milliseconds(async () => {
    await client.connect(new StdioClientTransport({ command: process.execPath, ...server }))
    if ((await client.listTools()).tools.length === 0) throw new Error(`${server.args?.[0]} listed no tools.`)
    await work?.(client)
  }).finally(() => client.close())
}

async function tools(dataDir: string): Promise<Comparison> {
  const sides = await alternate(
    rounds,
    () => timeClient({ args: [command, 'mcp', '--data-dir', dataDir] }),
    () => timeClient({ args: [here('../support/mcp-minimal-server.js')] }),
  )
  if (existsSync(dataDir)) throw new Error('Listing the tools started a host, which may have started Python.')
  return {
    work: '`labhost mcp` lists its tools',
    beside: 'a minimal server on the SDK',
    ...sides,
    unit: 'ms',
    atMost: 2,
  }
}

async function firstCell(dataDir: string, cwd: string): Promise<Comparison> {
  const env = { LABHOST_KERNEL_PYTHON: python, LABHOST_SANDBOX: 'required' }
  async function runCell(client: Client): Promise<void> {
    const reply = JSON.stringify(await client.callTool({ name: 'run_cell', arguments: { code: '6 * 7007' } }))
    if (!reply.includes('42042')) throw new Error(reply)
  }
  async function runPlainly(): Promise<void> {
    const { stdout } = await promisify(execFile)(python, [here('one_cell.py')])
    if (stdout !== '2\n') throw new Error(stdout)
  }
  const sides = await alternate(
    rounds,
    () => timeClient({ args: [command, 'mcp', '--data-dir', dataDir], cwd, env }, runCell),
    () => milliseconds(runPlainly),
  )
  const beside = 'a whole jupyter_client process'
  return { work: "`labhost mcp` to its first cell's result", beside, ...sides, unit: 'ms', atMost: 1.2 }
}

const benchmark: Benchmark = async () => {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const dataDir = join(folder, 'data')
  try {
    return [await tools(dataDir), await firstCell(dataDir, mkdtempSync(join(folder, 'work-')))]
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export default benchmark
