import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { kill, liveProcesses, type Process } from './processes.ts'
import type { Site } from './site.ts'

/** The processes that clean up after a host end a little after it. */
const graceSeconds = 10

function below(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : []
  return entries.filter((entry) => !entry.isDirectory()).map((entry) => join(entry.parentPath, entry.name))
}

function inside(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []
}

/** What an idle session has on disk that neither its steps wrote nor the host means to keep. */
export function strayFiles(dataDir: string, session: string): string[] {
  return [
    ...below(join(dataDir, 'workspaces', session)).filter((file) => !file.endsWith('.txt')),
    ...below(join(dataDir, 'sessions', session)).filter((file) => /\/draft(s\/|-)/.test(file)),
  ]
}

/** What is still there when every host has stopped. `kept` are the sessions that the store still has. */
export async function leftovers(site: Site, kept: string[]): Promise<string[]> {
  const { root, dataDir, tempDir, family } = site
  const remaining = async (): Promise<Process[]> =>
    (await liveProcesses()).filter((each) => family.has(each) || each.command.includes(root))
  for (let waited = 0; waited < graceSeconds && (await remaining()).length > 0; waited++) await sleep(1000)
  const processes = await remaining()
  for (const each of processes) if (family.has(each)) kill(each)
  return [
    ...processes.map(({ pid, command }) => `process ${pid}: ${command.slice(0, 200)}`),
    ...socketsUnder(root).map((path) => `socket ${path}`),
    // tsx keeps the compiled config there, for the next start.
    ...inside(tempDir).filter((path) => !/\/tsx-[^/]*$/.test(path)),
    ...['machines', 'processes', 'workspaces'].flatMap((name) => inside(join(dataDir, name))),
    ...inside(join(dataDir, 'sessions')).filter((folder) => !kept.includes(basename(folder))),
    ...kept.flatMap((session) => strayFiles(dataDir, session)),
  ]
}

/** Those that are still bound. The file of one that is not would be among the temporary files. */
function socketsUnder(root: string): string[] {
  const table = existsSync('/proc/net/unix') ? readFileSync('/proc/net/unix', 'utf8') : ''
  return table.split(/\s+/).filter((word) => word.startsWith(root))
}
