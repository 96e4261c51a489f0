import { z } from '#sdk'

export const pythonVariable = 'LABHOST_PROTEIN_PYTHON'
export const maxBackendSeconds = 86_400

const model = z.string().regex(/^[^~.]/, 'expected a name on the hub, or an absolute path')

export const Options = z.strictObject({
  /** A name on the Hugging Face hub, or an absolute folder, for each tool. */
  models: z
    .strictObject({
      score_mutations: model.default('facebook/esm2_t33_650M_UR50D'),
      fold: model.default('facebook/esmfold_v1'),
    })
    .prefault({}),
  backendSeconds: z.number().positive().max(maxBackendSeconds).default(7200),
  requireAdmission: z.boolean().default(true),
})
export type Options = z.output<typeof Options>
