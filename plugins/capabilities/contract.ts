import { defineService, z } from '#sdk'

export const Capability = z.object({
  name: z.string(),
  summary: z.string(),
  input_schema: z.record(z.string(), z.unknown()),
  example: z.string(),
})
export type Capability = z.output<typeof Capability>

export interface DatabaseListing {
  /** The method that searches them. A caller who lacks it is told of none of this. */
  method: string
  databases: { id: string; keywords: string; summary: string; example: string }[]
  /** What a cell has for them that is no method. */
  cellFunctions: Capability[]
}

/** What search_capabilities finds beside the methods. */
export const databaseListing = defineService<DatabaseListing>('capabilities.databases')
