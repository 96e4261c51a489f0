import { defineService, z } from '#sdk'

/** What is admitted. A change to any part needs a new canary. */
export const Subject = z.object({
  connector: z.string(),
  operation: z.string(),
  backend_revision: z.string(),
  checkpoint_sha256: z.string().nullable().describe('Null for an operation with no checkpoint, which is exempt.'),
  target: z.string().describe('Where it runs.'),
})
export type Subject = z.output<typeof Subject>

export const Admission = Subject.extend({
  status: z.literal('verified'),
  canary_attempt_id: z.string(),
  verified_at: z.int().describe('Epoch milliseconds.'),
})
export type Admission = z.output<typeof Admission>

export interface Canary {
  attempt_id: string
  /** Runs the model and parses its output, or throws. It gives the digest that the run itself reported. */
  run(): Promise<string | null>
}

/**
 * Which models have been seen to work since the host started. Running them and reading their output is the connector's.
 *
 * @example
 * await admissions.admit(subject, { attempt_id, run: async () => (await predict(sample)).checkpoint_sha256 })
 * admissions.require(subject)
 */
export interface ModelAdmissions {
  /** Runs the canary, and admits the subject if it succeeds with the subject's digest. A failure withdraws it. */
  admit(subject: Subject, canary: Canary): Promise<Admission | null>
  /** Call it before a formal run. It throws `denied` unless the subject is admitted, or exempt, which gives null. */
  require(subject: Subject): Admission | null
  list(connector: string): Admission[]
}

export const modelAdmissions = defineService<ModelAdmissions>('admission.models')
