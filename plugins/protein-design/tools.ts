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
