import { HostError } from '../../sdk/errors.ts'
import { isTaped, type Tape, tape as tapeService } from '../../sdk/tape.ts'
import type { Flight, Stage } from './call-state.ts'

/** Hands each call that reaches outside to the plugin that records or replays, if there is one. */
export const tape: Stage = (flight, next) => (isTaped(flight.entry.method) ? take(flight, next) : next())

/** A cell may have caught a refusal that came before the stage, so a replay must be refused alike. */
export async function tapeRefusal(flight: Flight, error: unknown): Promise<void> {
  if (!flight.resolved || flight.hasMetTape || flight.caller.generation === undefined) return
  const isDenial = error instanceof HostError && error.code === 'denied'
  if (isDenial || isTaped(flight.resolved.method)) await take(flight, () => Promise.reject(error)).catch(() => {})
}

function take(flight: Flight, run: () => Promise<unknown>): Promise<unknown> {
  const { registry, lifecycle } = flight.runtime
  const provider = registry.services.get(tapeService.id)
  flight.hasMetTape = true
  // A call that a taped one makes is part of that one's answer.
  if (!provider || flight.caller.track || flight.caller.isViewing) return run()
  return lifecycle.use(provider, (provided) =>
    (provided as Tape).take({ call: flight, method: flight.entry.method, input: flight.rawInput }, (track) => {
      flight.track = track
      return run()
    }),
  )
}
