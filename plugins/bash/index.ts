import { kernels } from 'labhost/plugins/kernel/contract'
import { definePlugin, workspaceOf, z } from '#sdk'
import { bashEvidence } from './contract.ts'
import { methods } from './methods.ts'
import { findReceipts, recordReceipt, sha256 } from './receipts.ts'
import { masks, migrations } from './tables.ts'
import { requireKernel, Tickets } from './tickets.ts'
import { resolveWorkdir } from './workdir.ts'

export default definePlugin({
  id: 'bash',
  apiVersion: 1,
  summary: 'Authorises the shell commands that kernels run, and keeps their receipts.',
  options: z.strictObject({
    /** The time between a command's authorisation and its start. Past it, `denied`. */
    tokenSeconds: z.number().positive().max(60).default(15),
    /** A session's unfinished commands. Past it, `rate_limited`. */
    maxOutstanding: z.int().positive().max(1024).default(1024),
  }),
  methods,
  needs: { kernels },
  provides: { evidence: bashEvidence },
  migrations,
  masks,
  python: new URL('bash.py', import.meta.url),

  async activate({ db, host, needs, options, secrets, settings, keepAlive, onDispose, onSessionEnd }) {
    const { assess } = await import('./assess.ts')
    const { howFailureCanHide } = await import('./checks/hidden-failure.ts')
    const tickets = new Tickets(options, keepAlive)
    onDispose(() => tickets.forget(() => true))
    onSessionEnd(({ id }) => tickets.forget(({ sessionId }) => sessionId === id))

    return {
      bash: {
        async guard({ command, workdir, timeout }, call) {
          await resolveWorkdir(workdir, call, { host, settings })
          const assessment = await assess(command, call, secrets, needs.kernels)
          return { ...assessment, shown: { command: assessment.target, workdir, timeout } }
        },
        async handle({ command, timeout, ...input }, call) {
          const { generation, challenge } = requireKernel(call, input.challenge)
          // Resolved again, since a link may have moved while a person was deciding.
          const workdir = await resolveWorkdir(input.workdir, call, { host, settings })
          const binding = { command_sha256: sha256(command), workdir, challenge }
          const token = tickets.issue({ command, timeout, binding, generation }, call)
          return {
            ...binding,
            token,
            generation,
            workspace: workspaceOf(call.session),
            expires_in: options.tokenSeconds,
          }
        },
      },

      redeem({ token, ...binding }, call) {
        const ticket = tickets.redeem(token, binding, call)
        return { ...ticket.binding, generation: ticket.generation }
      },

      report(report, call) {
        const ticket = tickets.settle(report.token, call)
        return { receipt_id: recordReceipt({ db, secrets }, ticket, report, call) }
      },

      evidence: { receipts: (...query) => findReceipts(db, ...query), howFailureCanHide },
    }
  },
})
