// Only the process that holds a session can end its kernel, so gc asks that one to delete it.
// A request is an empty file, which fits on a full disk.

import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { eq } from 'drizzle-orm'
import { messageOf, type Settings } from '#sdk'
import { localOperator } from '../identity/team.ts'
import type { Log } from '../log.ts'
import type { Audit } from '../store/audit-log.ts'
import type { Store } from '../store/open.ts'
import { sessions } from '../store/tables.ts'
import type { Processes } from './processes.ts'
import type { Sessions } from './sessions.ts'

interface Parts {
  settings: Settings
  store: Store
  audit: Audit
  processes: Processes
  sessions: Sessions
  log: Log
  stopping: AbortSignal
}

const lookMs = 1000
const patienceMs = 30_000
const requestName = /^(\w+)\.(\d+)\.delete$/

const folderOf = ({ settings }: Parts): string => join(settings.dataDir, 'processes')

/** Asks whoever holds a session to delete it, unless it is used first. Returns false if no answer comes. */
export async function requestDeletion(parts: Parts, id: string): Promise<boolean> {
  const request = join(folderOf(parts), `${id}.${parts.audit.newestId()}.delete`)
  writeFileSync(request, '')
  const deadline = performance.now() + patienceMs
  while (existsSync(request) && performance.now() < deadline) await sleep(50)
  const isAnswered = !existsSync(request)
  rmSync(request, { force: true })
  return isAnswered
}

/** Serves the requests for this process's sessions, until the host stops. */
export async function serveDeletionRequests(parts: Parts): Promise<void> {
  for (;;) {
    await sleep(lookMs, undefined, { ref: false, signal: parts.stopping }).catch(() => {})
    if (parts.stopping.aborted) return
    await answerAll(parts).catch((error) => parts.log(`Could not delete a session for gc: ${messageOf(error)}`))
  }
}

async function answerAll(parts: Parts): Promise<void> {
  const folder = folderOf(parts)
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const [, id, lastRow] = requestName.exec(name) ?? []
    if (!id || holderOf(parts, id) !== parts.processes.self) continue
    try {
      const [laterCall] = parts.audit.rows({ session: id, after: Number(lastRow) })
      if (!laterCall) await parts.sessions.delete(localOperator, id)
    } finally {
      rmSync(join(folder, name), { force: true })
    }
  }
}

/** The live process that holds a session. */
export function holderOf({ store, processes }: Parts, id: string): string | undefined {
  const owner = store.select().from(sessions).where(eq(sessions.id, id)).get()?.owner
  return owner && processes.isAlive(owner) ? owner : undefined
}
