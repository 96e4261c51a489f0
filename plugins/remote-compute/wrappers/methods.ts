import { defineMethod, z } from '#sdk'
import { shellText } from '../ssh/quote.ts'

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

const text = shellText(4096).default('')

export const wrapperMethods = {
  gpuStatus: defineMethod({
    name: 'remote_gpu_status',
    summary: 'The configured SSH and Slurm targets, and the capabilities registered on them. It contacts none.',
    example: 'host.remote_gpu_status()["missing_core_capabilities"]',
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
    description:
      'The probe shows that a file exists, not that a model works. A wrapper gets --seq, --name, --gpu and --out, ' +
      'with --cycle and --step or with --positions. It prints markers on lines of their own, as ===MUT_DONE===. ' +
      'For fold they are FOLD_RESULT_JSON, END_FOLD_RESULT_JSON, FOLD_PDB_B64, FOLD_PLDDT_CSV_B64, ' +
      'FOLD_CONFIDENCE_JSON_B64 and FOLD_DONE, and the JSON has mean_plddt. For score_mutations they are ' +
      'MUT_RESULT_JSON, END_MUT_RESULT_JSON, MUT_CSV_B64 and MUT_DONE, and the JSON has mean_score and top5. ' +
      'PROVENANCE_JSON and END_PROVENANCE_JSON may come before the last.',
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
}

export type Registration = z.output<typeof wrapperMethods.register.input>
