import { defineMethod, z } from '#sdk'

const names = z.array(z.string().min(1).max(1000)).max(10_000)
const reasons = z.record(z.string(), z.string())

const Restored = z.object({
  restored: z.array(z.string()),
  different: reasons.describe('Computed again and bound, but not to the value that it had. By name, with the reason.'),
  lost: reasons.describe('By name, with the reason.'),
})
export type Restored = z.output<typeof Restored>

export const methods = {
  restore: defineMethod({
    name: 'kernel.restore',
    summary: 'Bring variables back after a restart or a crash, or undo what a cell did to them.',
    description:
      'They are computed again or loaded from snapshots. No file is written, and no request is sent again. A ' +
      'variable that would take 2 s or more to compute again, or whose statements cannot be repeated, is pickled ' +
      'when its cell ends, at up to 10 MB for each second saved. Loading a pickle runs code, so snapshots need ' +
      'the sandbox, and no export has them.',
    example: 'host.kernel.restore(["adata"], before=cell_id)',
    input: z.strictObject({
      names: z
        .preprocess((given) => (typeof given === 'string' ? [given] : given), names)
        .optional()
        .describe(
          'Default: all that earlier kernels had and this one lacks, or with before, all that there were. R\'s are written "R:name".',
        ),
      before: z
        .string()
        .max(100)
        .optional()
        .describe('As they were just before this cell. Default: as they last were.'),
    }),
    output: Restored,
    // A replay has to bring them back too, so no taped answer will do.
    policy: { effect: 'execute', default: 'allow', follows: 'kernel.execute', taped: false },
    timeout: null,
  }),

  keepSnapshot: defineMethod({
    name: 'kernel.keep_snapshot',
    summary: 'Keep variables that the kernel has pickled. The kernel calls this for you.',
    input: z.strictObject({
      file: z.string().regex(/^[\w-]{1,100}$/),
      step: z
        .int()
        .positive()
        .max(2 ** 32 - 1),
      names,
      definitions: names,
    }),
    output: z.object({ max_bytes: z.int() }),
    policy: { effect: 'store', default: 'allow', follows: 'kernel.execute' },
    quiet: true,
  }),
}
