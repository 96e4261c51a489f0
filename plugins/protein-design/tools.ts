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

export const pythonVariable = 'LABHOST_PROTEIN_PYTHON'
export const maxBackendSeconds = 86_400

const model = z.string().regex(/^[^~.]/, 'expected a name on the hub, or an absolute path')

export const Options = z.strictObject({
  /**
   * For `score_mutations` and `fold`: a name on the Hugging Face hub, or an absolute folder. The backend fetches
   * weights outside labhost's network rules.
   */
  models: z
    .strictObject({
      score_mutations: model.default('facebook/esm2_t33_650M_UR50D'),
      fold: model.default('facebook/esmfold_v1'),
    })
    .prefault({}),
  /** One run of the local backend, which is then killed. */
  backendSeconds: z.number().positive().max(maxBackendSeconds).default(7200),
  /** A formal run is refused until a canary has run the same tool, weights, GPU and backend since the host started. */
  requireAdmission: z.boolean().default(true),
})
export type Options = z.output<typeof Options>
