import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkout } from './cli.ts'
import { tempFolder } from './host.ts'

export const unrulyScript = join(checkout, 'test/support/mcp-unruly-server.js')
export const minimalScript = join(checkout, 'test/support/mcp-minimal-server.js')

/** A server's settings, and the pids that it has been started as. */
export function unruly(...quirks: string[]) {
  const startsFile = join(tempFolder(), 'starts')
  return {
    startsFile,
    server: { command: process.execPath, args: [unrulyScript, startsFile, ...quirks] },
    starts: () => (existsSync(startsFile) ? readFileSync(startsFile, 'utf8').trim().split('\n') : []),
  }
}

/** Each method that reaches a server, with its other arguments. */
export const operations = Object.entries({
  'mcp.tools': {},
  'mcp.call': { tool: 'about' },
  'mcp.resources': {},
  'mcp.read_resource': { uri: 'a://b' },
  'mcp.prompts': {},
  'mcp.get_prompt': { name: 'p' },
})
