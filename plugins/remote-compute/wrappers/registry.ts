// The wrappers that have been seen to exist on targets.

import { eq } from 'drizzle-orm'
import { HostError, type Implementation, type Session } from '#sdk'
import type { Context } from '../context.ts'
import type { WrapperChoice } from '../contract.ts'
import { type CapabilityRow, capabilities } from '../tables.ts'
import { findTarget, type Target, targetsOf } from '../targets.ts'
import type { wrapperMethods } from './methods.ts'
import { probeCommand } from './probe.ts'

export function registryHandlers(context: Context): Implementation<typeof wrapperMethods> {
  const { db, secrets, needs } = context
  const core = needs.capabilities.map(({ id }) => id)

  return {
    gpuStatus(_, { session }) {
      const rows = registered(context, session)
      const hosts = targetsOf(context, session).map(({ alias, scheduler }) => ({
        alias,
        scheduler,
        capabilities: Object.fromEntries(rows.filter((row) => row.alias === alias).map((row) => [row.capability, row])),
      }))
      return {
        configured: hosts.length > 0,
        default_host: hosts[0]?.alias ?? null,
        hosts,
        core_capabilities: core,
        missing_core_capabilities: core.filter((name) => !hosts.some(({ capabilities }) => name in capabilities)),
      }
    },

    register: {
      // Nobody is asked to approve one that is wrong on its face.
      guard(input, { session }) {
        const { alias, capability, script, invoke } = input
        findTarget(context, session, alias)
        probeCommand(input)
        if (core.includes(capability) && !script && (!invoke || invoke.includes('{script}'))) {
          throw new HostError('invalid_input', `${capability} needs a script or an invoke that says what to run.`)
        }
      },
      async handle(input, { session, signal }) {
        const { alias, capability, script, engine, invoke, markers = null, notes } = input
        const { ssh } = findTarget(context, session, alias)
        const probe = probeCommand(input)
        await ssh.text({ purpose: `pass the probe ${probe}`, script: `${probe} >&2`, signal })
        const row = {
          ...{ scope: scopeOf(context, session), alias, capability, session_id: session.id, verified_at: Date.now() },
          ...secrets.mask(session, { script, engine, invoke, markers, notes }),
        }
        const target = [capabilities.scope, capabilities.alias, capabilities.capability]
        db.insert(capabilities).values(row).onConflictDoUpdate({ target, set: row }).run()
        return { ok: true, alias, capability, status: 'verified' }
      },
    },
  }
}

export function findWrapper(context: Context, session: Session, choice: WrapperChoice): [Target, CapabilityRow] {
  const { capability, target: alias } = choice
  const rows = registered(context, session)
  for (const target of alias === undefined ? targetsOf(context, session) : [findTarget(context, session, alias)]) {
    const wrapper = rows.find((row) => row.alias === target.alias && row.capability === capability)
    if (wrapper) return [target, wrapper]
  }
  throw new HostError(
    'unavailable',
    `No ${capability} wrapper is registered on ${alias ? `"${alias}"` : 'any target'}. Install one, and call register_remote_capability. remote_gpu_status lists the targets.`,
  )
}

function registered(context: Context, session: Session): CapabilityRow[] {
  const isInScope = eq(capabilities.scope, scopeOf(context, session))
  return context.db.select().from(capabilities).where(isInScope).all()
}

function scopeOf({ settings }: Context, { project }: Session): string {
  return settings.team ? project : ''
}
