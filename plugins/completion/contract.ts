import { type Caller, defineService, z } from '#sdk'

export const TaskStatus = z.enum(['completed', 'partial', 'blocked', 'failed'])

const CheckedFile = z.object({ path: z.string(), sha256: z.string() })
export type CheckedFile = z.output<typeof CheckedFile>

/** What the host checked of a task whose result is code. */
export const CodeEvidence = z.object({
  source_files: z.array(CheckedFile),
  entry_points: z.array(CheckedFile),
  architecture_summary: z.string(),
  tests: z.array(
    z.object({
      command: z.string(),
      producing_cell_id: z.string(),
      receipt_id: z.string(),
      attested_by: z.literal('kernel').describe('The kernel reported how the command ended. The host did not see it.'),
    }),
  ),
  changed_since_tests: z.array(z.string()).describe('The files that were written after the last test ended.'),
})
export type CodeEvidence = z.output<typeof CodeEvidence>

export const Submission = z.object({
  submission_id: z.string(),
  frame_id: z.string(),
  task_status: TaskStatus,
  output: z.unknown(),
  completion_bullets: z.array(z.string()),
  verified: z.boolean().describe('Each file and artifact that it names existed, and this session made it.'),
  unverified_reason: z.string().nullable(),
  code_evidence: CodeEvidence.nullable().describe('Null unless the task mode requires it.'),
  submitted_at: z.number(),
})
export type Submission = z.output<typeof Submission>

/** Where a frame's task stands. */
export const Standing = z.object({
  submission: Submission.nullable().describe('The latest accepted submission, unless it was withdrawn.'),
  withdrawn_reason: z.string().nullable(),
})
export type Standing = z.output<typeof Standing>

export type FrameRef = Pick<Caller, 'session' | 'frameId'>

export interface Completion {
  /** Throws `invalid_input` if this is no JSON Schema that can be enforced. It changes nothing. */
  checkSchema(schema: unknown, signal: AbortSignal): Promise<void>
  /** The frame's submissions must meet this schema, as well as any that they bring. Check it first. */
  requireSchema(frame: FrameRef, schema: unknown): void
  /** Read it once the submitting cell has ended, since the end of that cell can withdraw a submission. */
  standing(frame: FrameRef): Standing
}

export const completion = defineService<Completion>('completion.submissions')
