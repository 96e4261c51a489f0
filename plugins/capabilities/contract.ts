import { defineService, z } from '#sdk'

export const Capability = z.object({
  name: z.string(),
  summary: z.string(),
  database: z.string().optional(),
  operation: z.string().optional().describe("If it is given, the schema is that of the operation's own input."),
  input_schema: z.record(z.string(), z.unknown()),
  example: z.string(),
})
export type Capability = z.output<typeof Capability>

export interface DatabaseListing {
  /** A caller who lacks the method that one names is not told of it. */
  operations(): { database: string; source: string; keywords: string; isOn: boolean; capability: Capability }[]
  /** What a cell has for them that is no method, if it has `method`. */
  method: string
  cellFunctions: Capability[]
}

/** What search_capabilities finds beside the methods. */
export const databaseListing = defineService<DatabaseListing>('capabilities.databases')
