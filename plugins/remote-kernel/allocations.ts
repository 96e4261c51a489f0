import { setTimeout as sleep } from 'node:timers/promises'
import { eq } from 'drizzle-orm'
import { findTarget, quotePath, Resources, type Target } from 'labhost/plugins/remote-compute/contract'
import { newId } from '#lib/ids'
import { KeyedMutex } from '#lib/mutex'
import { describeIssues } from '#lib/wording'
import { type Caller, HostError, messageOf, type Session, unwrap, z } from '#sdk'
import { Allocation } from './allocation.ts'
import type { Context } from './context.ts'
import { describeScript, endScript, startScript } from './scripts.ts'
import type { Standing } from './standing.ts'
import { allocations } from './tables.ts'

const Paths = z.object({ root: z.string(), workspace: z.string(), mounts: z.array(z.string()) })

/** Starts and ends the sessions' allocations, and knows those that this host has reached. */
export class Allocations {
  readonly #context: Context
  /** By session. */
  readonly #live = new Map<string, { allocation: Allocation; release(): void }>()
  readonly #turns = new KeyedMutex()

  constructor(context: Context) {
    this.#context = context
  }

  targetOf(session: Session): Target {
    if (session.remote) return findTarget(this.#context, session, session.remote.target)
    throw new HostError('invalid_input', 'This session has no target. Open one that has, or use --on.')
  }

  resourcesOf(session: Session): Resources {
    const [{ alias, scheduler, resources }, given] = [this.targetOf(session), session.remote?.resources ?? {}]
    const { data, error } = Resources.omit({ array: true, parallel: true }).safeParse(given)
    if (error)
      throw new HostError('invalid_input', `In resources: ${describeIssues(error, given, { noun: 'resource' })}`)
    if (scheduler === 'slurm') return { ...resources, ...data }
    if (Object.keys(data).length === 0) return {}
    throw new HostError('invalid_input', `"${alias}" has no scheduler, so a session there cannot be held to resources.`)
  }

  stored({ id }: Session): typeof allocations.$inferSelect | undefined {
    return this.#context.db.select().from(allocations).where(eq(allocations.session_id, id)).get()
  }

  /** The session's latest, unless that is known to be over. It may not have been reached yet. */
  current(session: Session): Allocation | undefined {
    const row = this.#live.has(session.id) ? undefined : this.stored(session)
    if (row && !row.ended_because) this.#follow(session, row.id)
    return this.#live.get(session.id)?.allocation
  }

  reached({ id }: Session): Allocation | undefined {
    const { allocation } = this.#live.get(id) ?? {}
    return allocation?.facts && allocation
  }

  /** Tries once to reach it. */
  look(session: Session, allocation: Allocation, signal: AbortSignal): Promise<Standing> {
    return this.#turns.run(session.id, () => allocation.connect(signal))
  }

  async acquire(caller: Caller, onProgress: (line: string) => void): Promise<Allocation> {
    const { session, signal = new AbortController().signal } = caller
    const { host } = this.#context
    let [isNew, waits] = [false, 0]
    for (let pauseMs = 250; ; pauseMs = Math.min(2 * pauseMs, this.targetOf(session).pollSeconds * 1000)) {
      const allocation = this.current(session)
      // Once it has been seen in the queue, the wait outlasts a connection that is down.
      const standing = await (allocation && this.look(session, allocation, signal))?.catch((error): Standing => {
        if (waits === 0 || signal.aborted || error.code !== 'unavailable') throw error
        return { state: 'waiting', message: `${messageOf(error)} labhost keeps trying.` }
      })
      if (allocation && standing?.state === 'running') return allocation
      if (standing?.state === 'waiting') {
        // Most jobs are in the queue for a moment.
        if (waits++ > 0) onProgress(standing.message)
        await sleep(pauseMs, undefined, { signal })
        isNew = true
      } else if (isNew) {
        throw new HostError('unavailable', `No kernel was started: ${this.stored(session)?.ended_because}.`)
      } else {
        unwrap(await host.dispatch(caller, 'kernel.allocate', {}))
        isNew = true
      }
    }
  }

  /** Returns Slurm's number for a job that it has submitted. */
  async start(session: Session, signal: AbortSignal): Promise<string | null> {
    const { db } = this.#context
    const [target, resources, earlier] = [this.targetOf(session), this.resourcesOf(session), this.current(session)]
    if (earlier && (await this.look(session, earlier, signal)).state !== 'ended') return null
    return this.#turns.run(session.id, async () => {
      const last = this.stored(session)
      if (last && !last.ended_because) return null
      if (last) await this.#remove(target, last.id)
      await this.#prepareWorkspace(session, target, signal)
      const row = { session_id: session.id, id: newId('kernel'), ended_because: null }
      db.insert(allocations).values(row).onConflictDoUpdate({ target: allocations.session_id, set: row }).run()
      try {
        const script = startScript(target, row.id, resources)
        return (await target.ssh.text({ purpose: 'start a kernel', script, signal })).trim() || null
      } catch (error) {
        // If even this fails, the row stays, and so whatever was started is found later.
        await this.#remove(target, row.id).then(
          () => db.delete(allocations).where(eq(allocations.id, row.id)).run(),
          () => {},
        )
        throw error
      }
    })
  }

  /** Says whether there was one. */
  release(session: Session): Promise<boolean> {
    return this.#turns.run(session.id, async () => {
      const row = this.stored(session)
      if (!row) return false
      const because = 'its allocation was released'
      this.#live.get(session.id)?.allocation.end(because)
      try {
        await this.#remove(this.targetOf(session), row.id)
      } catch (error) {
        this.#noteEnd(row.id, row.ended_because)
        throw error
      }
      this.#noteEnd(row.id, row.ended_because ?? because)
      return !row.ended_because
    })
  }

  /** A workspace that holds anything may hold the only copy, so it stays. */
  async forget(session: Session): Promise<void> {
    await this.release(session)
    const { folder, paths } = session.remote ?? {}
    if (folder || !paths) return
    const script = `rmdir ${quotePath(paths.workspace)} 2>/dev/null; true`
    await this.targetOf(session).ssh.text({ purpose: 'tidy up', script, signal: AbortSignal.timeout(90_000) })
  }

  leaveAll(): void {
    for (const { allocation } of this.#live.values())
      allocation.leave(new HostError('unavailable', 'The host stopped.'))
  }

  #follow(session: Session, id: string): void {
    const allocation = new Allocation(this.#context, session, this.targetOf(session), id)
    this.#live.set(session.id, { allocation, release: this.#context.keepAlive() })
    allocation.onEnd = (because) => {
      this.#live.get(session.id)?.release()
      this.#live.delete(session.id)
      this.#noteEnd(id, because)
    }
  }

  #noteEnd(id: string, ended_because: string | null): void {
    const { db } = this.#context
    db.room.eventually(() => db.update(allocations).set({ ended_because }).where(eq(allocations.id, id)).run())
  }

  async #prepareWorkspace(session: Session, target: Target, signal: AbortSignal): Promise<void> {
    const { folder = `${target.root}/workspaces/${session.id}`, paths } = session.remote ?? {}
    const given = target.mounts.map((each) => each.replace(/:r[ow]$/, ''))
    const script = describeScript(target, paths?.workspace ?? folder, given)
    const found = Paths.parse(JSON.parse(await target.ssh.text({ purpose: 'prepare a workspace', script, signal })))
    const mounts = found.mounts.map((path, at) => ({
      path,
      given: path,
      writable: target.mounts[at]?.endsWith(':rw') ?? false,
    }))
    this.#context.host.setRemotePaths(session, { ...found, mounts })
  }

  async #remove(target: Target, id: string): Promise<void> {
    const exchange = { purpose: 'release the allocation', script: endScript(target, id) }
    await target.ssh.text({ ...exchange, signal: AbortSignal.timeout(120_000), seconds: 120 })
  }
}
