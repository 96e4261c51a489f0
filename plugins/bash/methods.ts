import { seconds } from '#lib/quantities'
import { defineMethod, z } from '#sdk'
import { runStatuses } from './contract.ts'

const token = z.string().max(200)
const sha256 = z.string().regex(/^[0-9a-f]{64}$/)
const path = z.string().min(1).max(4096)
const challenge = z.string().min(16).max(200)
const paths = z.array(path).max(1000)
const stream = z.strictObject({ sha256, tail: z.string().max(100_000) })

const Binding = z.object({ command_sha256: sha256, workdir: path, challenge })
export type Binding = z.output<typeof Binding>

const Report = z.strictObject({
  token,
  status: z.enum(runStatuses),
  exit_code: z.int().optional(),
  duration_ms: z.number().nonnegative(),
  stdout: stream,
  stderr: stream,
  workspace_diff: z.strictObject({ created: paths, modified: paths, deleted: paths, truncated: z.boolean() }),
})
export type Report = z.output<typeof Report>

// These do nothing without a token. Were they in the group, a child that must ask would ask three times a command.
const followUp = { effect: 'store', default: 'allow', follows: 'bash' } as const

export const methods = {
  bash: defineMethod({
    name: 'bash',
    summary: 'Run a shell command, from a cell.',
    description:
      'The host only authorises the command. In a cell, host.bash also runs it, and returns exit_code, stdout, ' +
      'stderr, workdir, duration_ms and workspace_diff. A command that fails returns normally, with a notice. No ' +
      'rule allows text that does not parse, removing the root or a home folder, a download that a shell runs, a ' +
      'secret path or a forbidden URL. A rule that denies or asks matches each simple command in it. A pattern ' +
      'allows only a single command, with no substitution and no redirection into a file.',
    example: 'host.bash("pytest -q")["exit_code"]',
    input: z.strictObject({
      command: z.string().max(100_000),
      timeout: seconds.default(120).describe('Seconds, up to 7 days.'),
      workdir: path.optional().describe('In the workspace or a mount. Default: the workspace.'),
      challenge: challenge.optional().describe('Set by host.bash.'),
    }),
    output: Binding.extend({ token, generation: z.int(), workspace: path, expires_in: z.number() }),
    // The command runs in the kernel, so a replay runs it again.
    policy: {
      effect: 'execute',
      default: 'ask',
      group: 'bash',
      guarded: true,
      taped: false,
      secret: ['token', 'challenge'],
    },
  }),

  redeem: defineMethod({
    name: 'bash.redeem',
    summary: "A step of host.bash: use up a command's token, just before it runs.",
    input: z.strictObject({ token, ...Binding.shape }),
    output: Binding.extend({ generation: z.int() }),
    policy: { ...followUp, secret: ['token', 'challenge'] },
    quiet: true,
  }),

  report: defineMethod({
    name: 'bash.report',
    summary: 'A step of host.bash: record how a command ended.',
    input: Report,
    output: z.object({ receipt_id: z.string() }),
    policy: { ...followUp, secret: ['token', 'stdout', 'stderr'] },
    quiet: true,
  }),
}
