import { HostError, type Implementation } from '#sdk'
import type { sessionHistory } from './contract.ts'
import { SessionDomain } from './domain/domain.ts'
import { History } from './history.ts'
import type { methods } from './methods.ts'
import type { Context } from './needs.ts'

const clamp = (limit: number): number => Math.min(Math.max(limit, 1), 100)

export function activate(context: Context): Implementation<typeof methods, { sessionHistory: typeof sessionHistory }> {
  const { db, host, needs, options } = context
  const domain = options.domain && needs.files ? new SessionDomain(context, needs.files) : null
  const remedy = options.domain ? 'load the files plugin' : 'turn on the option session.domain'
  const whyNoDomain = `This host has no checkpoints, forks, reverts or recovery. An operator can ${remedy}.`

  function requireDomain(): SessionDomain {
    if (!domain) throw new HostError('unavailable', whyNoDomain)
    return domain
  }

  return {
    sessionHistory: { branchedAt: (session) => new History(db, session).state().branched_at ?? 0 },

    status({ checkpoint_limit }, { session }) {
      const recovery = domain?.recovery(session) ?? { status: 'unavailable' as const, message: whyNoDomain }
      const history = new History(db, session)
      const { branch_id, head_checkpoint_id } = history.branch()
      const can = domain !== null
      return {
        root_frame_id: session.id,
        current_branch_id: branch_id,
        head_checkpoint_id,
        branches: history.branches(),
        checkpoints: history.newestCheckpoints(clamp(checkpoint_limit)),
        checkpoint_count: history.checkpointCount(),
        pending_permission_count: host.pendingApprovals(session).length,
        recovery,
        capabilities: { checkpoint: can, fork: can, revert: can, recovery: can },
      }
    },

    createCheckpoint: async ({ reason, expected_head }, call) => ({
      checkpoint: await requireDomain().checkpoint(call, reason, expected_head),
    }),

    fork: ({ name, from_checkpoint_id }, call) => requireDomain().fork(call, name, from_checkpoint_id),

    revertPreview: async ({ checkpoint_id }, call) => ({
      preview: { checkpoint_id, ...(await requireDomain().preview(call, checkpoint_id)) },
    }),

    revert: {
      // Nobody is asked to approve a revert that cannot happen.
      guard({ checkpoint_id, branch_id }, call) {
        if (!call.frame.can('write_file') && !call.frame.can('bash'))
          throw new HostError('denied', 'This child agent may not write files, so it cannot revert them.')
        return requireDomain().propose(call, checkpoint_id, branch_id)
      },
      handle: ({ checkpoint_id, branch_id }, call) => requireDomain().revert(call, checkpoint_id, branch_id),
    },

    pendingPermissions({ limit }, { session }) {
      const all = host.pendingApprovals(session)
      // A request's target and title are made from its input, so they are withheld with it.
      const pending = all
        .slice(0, clamp(limit))
        .map(({ id, method, action_id, sub_agent, dangerous, created_at, expires_at }) => ({
          id,
          method,
          action_id,
          sub_agent,
          dangerous,
          created_at,
          expires_at,
        }))
      return { count: all.length, pending, truncated: pending.length < all.length }
    },
  }
}
