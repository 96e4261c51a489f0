import { operations } from 'labhost/plugins/protein/contract'
import { z } from '#sdk'

export const connectorId = 'protein-design'

const common = {
  sequence: operations.fold.input.shape.sequence.optional(),
  fasta_path: z.string().min(1).max(4096).optional().describe('A workspace file, in place of sequence.'),
  run_mode: z.enum(['canary', 'formal']).default('formal').describe('A formal run needs a canary before it.'),
  checkpoint_sha256: z
    .string()
    .regex(/^[0-9a-fA-F]{64}$/)
    .optional()
    .describe('The weights that must be used. Default: those that are installed.'),
}

/** What callers see. */
export const tools = {
  score_mutations: {
    description: "Score a protein's single substitutions with ESM-2, on this machine.",
    input: operations.score_mutations.input.extend(common),
  },
  fold: {
    description: "Predict a protein's structure with ESMFold, on this machine.",
    input: operations.fold.input.extend(common),
  },
}
export type ToolName = keyof typeof tools

/** What the host sends the server, once it has checked a call. No part of it is a caller's own words but `args`. */
export const Order = z.strictObject({
  python: z.string(),
  model: z.string(),
  env: z.record(z.string(), z.string()),
  seconds: z.number(),
  /** Null asks only which backend and checkpoint would run. */
  args: z.array(z.string()).nullable(),
})
export type Order = z.output<typeof Order>

export const Provenance = z.looseObject({
  checkpoint_sha256: z.string(),
  wrapper_sha256: z.string(),
  versions: z.record(z.string(), z.string()),
})
export type Provenance = z.output<typeof Provenance>

export const Breakdown = z.object({ code: z.enum(['timeout', 'failed']), message: z.string() })
