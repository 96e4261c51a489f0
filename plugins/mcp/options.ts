import { z } from '#sdk'
import { Server } from './contract.ts'

export const Options = z.strictObject({
  /** By id. Each is laid over the server of that id in the file, or from a plugin. */
  servers: z.record(z.string().min(1), Server).default({}),
  /** A JSON file of servers, as an editor keeps one. */
  file: z.string().min(1).optional(),
  /** A server with no calls for this long is stopped. */
  idleSeconds: z.number().positive().max(604_800).default(300),
})
export type Options = z.output<typeof Options>
