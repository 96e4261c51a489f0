import type { Stage } from './call-state.ts'

export const deadline: Stage = (flight, next) => {
  const { timeout = flight.runtime.settings.limits.callSeconds } = flight.entry.method
  return flight.within(timeout, next)
}
