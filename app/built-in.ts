import capabilities from '../plugins/capabilities/index.ts'
import kernel from '../plugins/kernel/index.ts'

/** Loaded whatever the config lists. */
export const builtIn = [kernel, capabilities] as const
