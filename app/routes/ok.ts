import { z } from 'zod'

/** The reply of a route that has nothing else to say. */
export const Ok = z.object({ ok: z.literal(true) })
export const ok = { ok: true } as const
