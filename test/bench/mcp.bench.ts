import { existsSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { alternate, type Benchmark, milliseconds } from './benchmark.ts'

const rounds = 15
const inCheckout = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url))

/** From the spawn to the list of tools. */
async function timeToTools(args: string[]): Promise<number> {
  const client = new Client({ name: 'bench', version: '1' })
  return milliseconds(async () => {
    await client.connect(new StdioClientTransport({ command: process.execPath, args }))
    if ((await client.listTools()).tools.length === 0) throw new Error(`${args[0]} listed no tools.`)
  }).finally(() => client.close())
}

const benchmark: Benchmark = async () => {
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const dataDir = join(folder, 'data')
  try {
    const sides = await alternate(
      rounds,
      () => timeToTools([inCheckout('dist/cli/main.js'), 'mcp', '--data-dir', dataDir]),
      () => timeToTools([inCheckout('test/support/mcp-minimal-server.js')]),
    )
    if (existsSync(dataDir)) throw new Error('Listing the tools started a host, which may have started Python.')
    return [
      { work: '`labhost mcp` lists its tools', beside: 'a minimal server on the SDK', ...sides, unit: 'ms', atMost: 2 },
    ]
  } finally {
    rmSync(folder, { recursive: true })
  }
}

export default benchmark
