import { defineMethod, z } from '#sdk'
import { Standing, TaskStatus } from './contract.ts'

const path = z.string().max(4096)
const finishes = { default: 'allow', essential: true } as const

export const methods = {
  submit: defineMethod({
    name: 'submit_output',
    summary: 'Finish the task with a result, which the host checks against what it recorded.',
    description:
      'Name the files that you made under keys such as "files" and "figures", and give numbers in "metrics" and ' +
      'prose in "summary". Each file must exist, and the result is verified if this session made them all. A ' +
      'metric that the summary states must agree within one unit of its last digit, or 0.5%. The task modes ' +
      'reusable_pipeline and codebase_change require the last four arguments. A test counts only if host.bash ran ' +
      'it in an earlier cell, since the last submission, fork or revert, with exit code 0, no sign of failure in ' +
      'its output, and no ";", pipe or "||". A rejection gives its reasons and changes nothing, so you can ' +
      'correct them and submit again.',
    example:
      'host.submit_output({"summary": "AUC is 0.81", "metrics": {"auc": 0.81}, "figures": ["roc.png"]}, ["Trained a classifier"])',
    input: z.strictObject({
      output: z.unknown().nonoptional().describe('Any JSON value.'),
      completion_bullets: z
        .array(z.string().trim().min(1, 'it is blank').max(2000))
        .min(1)
        .max(4)
        .describe('What was done. Each starts with a verb in the past tense.'),
      output_schema: z
        .union([z.record(z.string(), z.unknown()), z.boolean()])
        .optional()
        .describe('A JSON Schema that the output must meet.'),
      task_status: TaskStatus.default('completed'),
      source_files: z
        .array(z.strictObject({ path, sha256: z.string().max(100) }))
        .max(1000)
        .optional()
        .describe('Each saved with save_artifact, as it is now.'),
      entry_points: z.array(path).max(50).optional().describe('The paths of the files that a user runs.'),
      architecture_summary: z.string().max(100_000).optional(),
      test_evidence: z
        .array(z.strictObject({ command: z.string().max(100_000), producing_cell_id: z.string().max(100) }))
        .max(50)
        .optional()
        .describe('Commands that earlier cells ran with host.bash.'),
    }),
    output: z.object({
      status: z.literal('accepted'),
      verified: z.boolean().describe('Each file and artifact that it names exists, and this session made it.'),
      unverified_reason: z.string().optional(),
      submission_id: z.string(),
      tests_attested_by: z.literal('kernel').optional().describe('Present when test evidence was checked.'),
    }),
    policy: { effect: 'store', ...finishes },
  }),

  standing: defineMethod({
    name: 'submission_status',
    summary: 'The latest submission that was accepted, or why it was withdrawn.',
    example: 'host.submission_status()["submission"]',
    output: Standing,
    policy: { effect: 'read', default: 'allow', group: 'workflow' },
    quiet: true,
  }),
}

export type Request = z.output<typeof methods.submit.input>
