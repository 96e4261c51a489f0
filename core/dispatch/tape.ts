import { HostError, isTaped, type Tape, tape as tapeService } from '#sdk'
import type { Lifecycle } from '../plugins/lifecycle.ts'
import type { Registry } from '../plugins/registry.ts'
import type { CallState, Stage } from './call-state.ts'

interface Parts {
  registry: Registry
  lifecycle: Lifecycle
}

/** Hands each call that reaches outside to the plugin that records or replays, if there is one. */
export function tape(parts: Parts): Stage {
  return (state, next) => (isTaped(state.entry.method) ? take(parts, state, next) : next())
}

/** A cell may have caught a refusal that came before the stage, so a replay must be refused alike. */
export async function tapeRefusal(parts: Parts, state: CallState, error: unknown): Promise<void> {
  const { entry, caller } = state.request
  if (!entry || state.hasMetTape || caller.generation === undefined) return
  const isDenial = error instanceof HostError && error.code === 'denied'
  if (isDenial || isTaped(entry.method)) await take(parts, state, () => Promise.reject(error)).catch(() => {})
}

function take({ registry, lifecycle }: Parts, state: CallState, run: () => Promise<unknown>): Promise<unknown> {
  const provider = registry.services.get(tapeService.id)
  const { caller, input } = state.request
  state.hasMetTape = true
  // A call that a taped one makes is part of that one's answer.
  if (!provider || caller.track || caller.isViewing) return run()
  return lifecycle.use(provider, (provided) =>
    (provided as Tape).take({ call: state.call, method: state.entry.method, input }, (track) => {
      state.track = track
      return run()
    }),
  )
}
