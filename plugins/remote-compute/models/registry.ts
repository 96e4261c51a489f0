import { eq } from 'drizzle-orm'
import { type Call, HostError, type PluginContext, type Session } from '#sdk'
import type { Target } from '../options.ts'
import type { Ssh } from '../ssh/ssh.ts'
import { type CapabilityRow, capabilities } from '../tables.ts'
import type { Targets } from '../targets.ts'
import type { Registration } from './methods.ts'
import { operations } from './operations.ts'
import { probeCommand } from './probe.ts'

type Parts = Pick<PluginContext, 'db' | 'secrets' | 'settings'> & { ssh: Ssh; targets: Targets }

/** The wrappers that have been seen to exist on targets. */
export class Registry {
  readonly #parts: Parts

  constructor(parts: Parts) {
    this.#parts = parts
  }

  /** Throws if a registration is wrong on its face. */
  check(session: Session, registration: Registration): { target: Target; probe: string } {
    const { alias, capability, script, invoke } = registration
    const checked = { target: this.#parts.targets.find(session, alias), probe: probeCommand(registration) }
    if (Object.hasOwn(operations, capability) && !script && (!invoke || invoke.includes('{script}'))) {
      throw new HostError('invalid_input', `${capability} needs a script or an invoke that says what to run.`)
    }
    return checked
  }

  async register({ session, signal }: Call, registration: Registration): Promise<void> {
    const { db, ssh, secrets } = this.#parts
    const { alias, capability, script, engine, invoke, markers = null, notes } = registration
    const { target, probe } = this.check(session, registration)
    await ssh.text(target, { purpose: `pass the probe ${probe}`, script: `${probe} >&2`, signal })
    const row = {
      ...{ scope: this.#scopeOf(session), alias, capability, session_id: session.id, verified_at: Date.now() },
      ...secrets.mask(session, { script, engine, invoke, markers, notes }),
    }
    db.insert(capabilities)
      .values(row)
      .onConflictDoUpdate({ target: [capabilities.scope, capabilities.alias, capabilities.capability], set: row })
      .run()
  }

  /** Each target that the session may use, with what is registered on it. */
  list(session: Session): { target: Target; wrappers: CapabilityRow[] }[] {
    const { db, targets } = this.#parts
    const rows = db
      .select()
      .from(capabilities)
      .where(eq(capabilities.scope, this.#scopeOf(session)))
      .all()
    return targets
      .openTo(session)
      .map((target) => ({ target, wrappers: rows.filter(({ alias }) => alias === target.alias) }))
  }

  find(session: Session, capability: string, alias?: string): { target: Target; wrapper: CapabilityRow } {
    const wanted = alias === undefined ? undefined : this.#parts.targets.find(session, alias)
    for (const { target, wrappers } of this.list(session)) {
      const wrapper = wrappers.find((each) => each.capability === capability)
      if (wrapper && (wanted ?? target) === target) return { target, wrapper }
    }
    throw new HostError(
      'unavailable',
      `No ${capability} wrapper is registered on ${wanted ? `"${alias}"` : 'any target'}. Install one, and call register_remote_capability. remote_gpu_status lists the targets.`,
    )
  }

  #scopeOf({ project }: Session): string {
    return this.#parts.settings.team ? project : ''
  }
}
