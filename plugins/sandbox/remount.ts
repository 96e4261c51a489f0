import { execFile } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import type { Link } from '#lib/links'
import { pinsFolder } from './bubblewrap.ts'
import type { Layer } from './layout.ts'

export interface Restriction {
  path: string
  access: 'read' | 'hidden' | 'pinned'
}

export interface SandboxChange {
  /** A new part of the layout, shallowest layer first, and the links that lead to it. */
  add?: { layers: Layer[]; links: Link[] }
  restrictions: readonly Restriction[]
}

const timeoutMs = 60_000

/** Applies it to the running sandbox whose first process is `init`, with the first of these Pythons that can. */
export async function changeRunning(init: number, change: SandboxChange, pythons: readonly string[]): Promise<void> {
  const script = readFileSync(new URL('remount.py', import.meta.url), 'utf8')
  let failure = 'every Python here is one that cells could have changed'
  for (const python of pythons) {
    const args = ['-IS', '-c', script, String(init), pinsFolder]
    const running = promisify(execFile)(python, args, { cwd: '/', env: { PYTHONUTF8: '1' }, timeout: timeoutMs })
    running.child.stdin?.on('error', () => {}).end(JSON.stringify(change))
    try {
      return void (await running)
    } catch (error) {
      const { stderr, code } = error as { stderr?: string; code?: unknown }
      failure = stderr?.trim().split('\n').at(-1) || `${python}: ${code}`
    }
  }
  throw new Error(failure)
}
