import { defineMethod, z } from '#sdk'
import { shellText } from '../jobs/methods.ts'
import { Folded, Scored } from './markers.ts'
import { operations } from './operations.ts'

const Probe = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('path_exists'), path: z.string().max(4096) }),
  z.strictObject({ kind: z.literal('executable_exists'), binary: z.string().max(4096) }),
])
export type Probe = z.output<typeof Probe>

const Capability = z.object({
  script: z.string(),
  engine: z.string(),
  invoke: z.string(),
  markers: z.unknown(),
  notes: z.string(),
  verified_at: z.int(),
})

const Whereabouts = z.object({
  ok: z.literal(true),
  length: z.int(),
  host: z.string(),
  remote_dir: z.string(),
  job_id: z.string(),
})
export type Whereabouts = z.output<typeof Whereabouts>

const text = shellText(4096).default('')
const target = z.string().max(200).optional().describe('Default: the first target that has the capability.')
const runsModel = { effect: 'execute', default: 'ask', group: 'remote', guarded: true, untrusted: true } as const

export const modelMethods = {
  gpuStatus: defineMethod({
    name: 'remote_gpu_status',
    summary: 'The configured SSH and Slurm targets, and the capabilities registered on them. It contacts none.',
    example: 'host.remote_gpu_status()["missing_core_capabilities"]',
    input: z.strictObject({}),
    output: z.object({
      configured: z.boolean(),
      default_host: z.string().nullable(),
      hosts: z.array(
        z.object({ alias: z.string(), scheduler: z.string(), capabilities: z.record(z.string(), Capability) }),
      ),
      core_capabilities: z.array(z.string()),
      missing_core_capabilities: z.array(z.string()),
    }),
    policy: { effect: 'read', default: 'allow', group: 'remote', taped: true },
  }),

  register: defineMethod({
    name: 'register_remote_capability',
    summary: 'Record that a target has a wrapper, such as one for fold, after checking over SSH that it is there.',
    example:
      'host.register_remote_capability("gpu", "fold", script="~/labhost_esm.py", invoke="~/esm/bin/python {script} fold")',
    input: z.strictObject({
      alias: z.string().max(200),
      capability: z.string().regex(/^[a-z][\w.-]{0,99}$/i, 'expected a name such as fold or score_mutations'),
      script: text.describe("The wrapper's path on the target."),
      engine: text,
      invoke: text.describe(
        'The shell command that starts it, with {script} for its path. Default: the script itself.',
      ),
      markers: z
        .union([z.array(text).max(100), z.record(z.string().max(100), text)])
        .optional()
        .describe('Kept for reference. fold and score_mutations always read the standard ones.'),
      notes: text,
      probe: Probe.optional(),
      verify_command: text.describe('"test -e PATH" or "which BINARY", in place of probe.'),
    }),
    output: z.object({ ok: z.literal(true), alias: z.string(), capability: z.string(), status: z.literal('verified') }),
    policy: { effect: 'execute', default: 'ask', group: 'remote', guarded: true, target: ({ alias }) => alias },
  }),

  fold: defineMethod({
    name: 'fold',
    summary: "Predict a protein's structure on a remote machine.",
    example: 'host.fold("MKTAYIAKQRQISFVKSHFSRQ")["pdb"]',
    input: operations.fold.input.extend({ target }),
    output: Folded.extend(Whereabouts.shape),
    policy: runsModel,
    // The job has its own limit, which does not count its time in a queue.
    timeout: null,
  }),

  score: defineMethod({
    name: 'score_mutations',
    summary: "Score a protein's single substitutions on a remote machine.",
    example: 'host.score_mutations("MKTAYIAKQRQISFVKSHFSRQ", positions=[4, 5])["top5"]',
    input: operations.score_mutations.input.extend({ target }),
    output: Scored.extend(Whereabouts.shape),
    policy: runsModel,
    timeout: null,
  }),
}

export type Registration = z.output<typeof modelMethods.register.input>
