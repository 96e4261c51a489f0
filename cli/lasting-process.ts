// MCP clients and Jupyter kill the process that they started, soon after they are done with it. Its kernel may be
// another client's too, so the work is done by a second process, which they do not know of.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import { devNull } from 'node:os'
import { exitStatus, onStopRequest, stopSignals } from './exit.ts'

const marker = 'labhost_lasting_process'

export interface Lasting {
  /** Resolves at a request to stop, and when the client's own process is killed. */
  stopped: Promise<void>
  /** Ends the process that the client started, and leaves this one running. */
  letClientGo(): void
}

/** Runs this command again, with the same streams. `work` runs in that second process. */
export async function inLastingProcess(work: (lasting: Lasting) => Promise<void>): Promise<void> {
  if (!process.env[marker] || !process.send) return standIn()
  delete process.env[marker]
  const stopped = new Promise<void>((resolve) => {
    onStopRequest(resolve)
    if (process.connected) process.once('disconnect', resolve)
    else resolve()
  })
  await work({ stopped, letClientGo })
}

async function standIn(): Promise<void> {
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
    detached: true,
    stdio: ['inherit', 'inherit', 'inherit', 'ipc'],
    env: { ...process.env, [marker]: '1' },
  })
  for (const signal of stopSignals) process.on(signal, () => child.kill(signal))
  const [status] = await Promise.race([once(child, 'exit'), once(child, 'message')])
  process.exitCode = status ?? exitStatus.failed
}

function letClientGo(): void {
  // The client waits for the end of these. A new descriptor gets the lowest free number, and so takes their place.
  for (const descriptor of [1, 2]) {
    closeSync(descriptor)
    openSync(devNull, 'w')
  }
  if (process.connected) process.send?.(0, () => {})
}
