import { eq } from 'drizzle-orm'
import { type Call, HostError, type PluginContext, type Session } from '#sdk'
import type { remoteCapabilities, WrapperChoice } from '../contract.ts'
import type { Target } from '../options.ts'
import type { Ssh } from '../ssh/ssh.ts'
import { type CapabilityRow, capabilities } from '../tables.ts'
import type { Targets } from '../targets.ts'
import type { Registration, RegistryStatus } from './methods.ts'
import { probeCommand } from './probe.ts'

type Parts = Pick<
  PluginContext<unknown, { core: typeof remoteCapabilities }>,
  'db' | 'secrets' | 'settings' | 'needs'
> & {
  ssh: Ssh
  targets: Targets
}

/** The wrappers that have been seen to exist on targets. */
export class Registry {
  readonly #parts: Parts
  /** The time limit of each capability that some plugin runs. */
  readonly #core: Map<string, string>

  constructor(parts: Parts) {
    this.#parts = parts
    this.#core = new Map(parts.needs.core.map(({ id, value }) => [id, value.time]))
  }

  /** Throws if a registration is wrong on its face. */
  check(session: Session, registration: Registration): { target: Target; probe: string } {
    const { alias, capability, script, invoke } = registration
    const checked = { target: this.#parts.targets.find(session, alias), probe: probeCommand(registration) }
    if (this.#core.has(capability) && !script && (!invoke || invoke.includes('{script}'))) {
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

  status(session: Session): RegistryStatus {
    const rows = this.#rows(session)
    const hosts = this.#parts.targets.openTo(session).map(({ alias, scheduler }) => ({
      alias,
      scheduler,
      capabilities: Object.fromEntries(rows.filter((row) => row.alias === alias).map((row) => [row.capability, row])),
    }))
    const core = [...this.#core.keys()]
    return {
      configured: hosts.length > 0,
      default_host: hosts[0]?.alias ?? null,
      hosts,
      core_capabilities: core,
      missing_core_capabilities: core.filter((name) => !hosts.some(({ capabilities }) => name in capabilities)),
    }
  }

  find(session: Session, choice: WrapperChoice): { target: Target; wrapper: CapabilityRow; time?: string } {
    const { targets } = this.#parts
    const { capability, target: alias } = choice
    const rows = this.#rows(session)
    for (const target of alias === undefined ? targets.openTo(session) : [targets.find(session, alias)]) {
      const wrapper = rows.find((row) => row.alias === target.alias && row.capability === capability)
      if (wrapper) return { target, wrapper, time: this.#core.get(capability) }
    }
    throw new HostError(
      'unavailable',
      `No ${capability} wrapper is registered on ${alias ? `"${alias}"` : 'any target'}. Install one, and call register_remote_capability. remote_gpu_status lists the targets.`,
    )
  }

  #rows(session: Session): CapabilityRow[] {
    const isInScope = eq(capabilities.scope, this.#scopeOf(session))
    return this.#parts.db.select().from(capabilities).where(isInScope).all()
  }

  #scopeOf({ project }: Session): string {
    return this.#parts.settings.team ? project : ''
  }
}
