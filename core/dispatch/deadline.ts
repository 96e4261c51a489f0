import type { Settings } from '../../sdk/settings.ts'
import type { Stage } from './call-state.ts'

export function deadline({ settings }: { settings: Settings }): Stage {
  return (state, next) => {
    const { timeout = settings.limits.callSeconds } = state.entry.method
    return state.within(timeout, next)
  }
}
