// Only the process that holds a session can end its kernel, so gc asks that one to delete it.
// A request is an empty file, which fits on a full disk.
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { eq } from 'drizzle-orm'
import { messageOf } from '../../sdk/errors.ts'
import type { Engine } from '../engine.ts'
import { localOperator } from '../identity/team.ts'
import { sessions } from '../store/tables.ts'

const lookMs = 1000
const patienceMs = 30_000
const requestName = /^(\w+)\.(\d+)\.delete$/

const folderOf = ({ settings }: Engine): string => join(settings.dataDir, 'processes')

/** Asks whoever holds a session to delete it, unless it is used first. Returns false if no answer comes. */
export async function requestDeletion(engine: Engine, id: string): Promise<boolean> {
  const request = join(folderOf(engine), `${id}.${engine.audit.newestId()}.delete`)
  writeFileSync(request, '')
  const deadline = performance.now() + patienceMs
  while (existsSync(request) && performance.now() < deadline) await sleep(50)
  const isAnswered = !existsSync(request)
  rmSync(request, { force: true })
  return isAnswered
}

/** Serves the requests for this process's sessions, until the host stops. */
export async function serveDeletionRequests(engine: Engine): Promise<void> {
  for (;;) {
    await sleep(lookMs, undefined, { ref: false, signal: engine.stopping }).catch(() => {})
    if (engine.stopping.aborted) return
    await answerAll(engine).catch((error) => engine.log(`Could not delete a session for gc: ${messageOf(error)}`))
  }
}

async function answerAll(engine: Engine): Promise<void> {
  const folder = folderOf(engine)
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const [, id, lastRow] = requestName.exec(name) ?? []
    if (!id || holderOf(engine, id) !== engine.processes.self) continue
    try {
      const [laterCall] = engine.audit.rows({ session: id, after: Number(lastRow) })
      if (!laterCall) await engine.sessions.delete(localOperator, id)
    } finally {
      rmSync(join(folder, name), { force: true })
    }
  }
}

/** The live process that holds a session. */
export function holderOf({ store, processes }: Engine, id: string): string | undefined {
  const owner = store.select().from(sessions).where(eq(sessions.id, id)).get()?.owner
  return owner && processes.isAlive(owner) ? owner : undefined
}
