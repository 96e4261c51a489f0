import { requireWriter } from 'labhost/plugins/files/contract'
import { HostError, type Implementation } from '#sdk'
import { CheckpointService } from './checkpoints/service.ts'
import type { sessionHistory } from './contract.ts'
import { History } from './history.ts'
import type { methods } from './methods.ts'
import type { Context } from './needs.ts'

const clamp = (limit: number): number => Math.min(Math.max(limit, 1), 100)

export function activate(context: Context): Implementation<typeof methods, { sessionHistory: typeof sessionHistory }> {
  const { db, host, needs, options } = context
  const service = options.domain && needs.files ? new CheckpointService(context, needs.files) : null
  const remedy = options.domain ? 'load the files plugin' : 'turn on the option session.domain'
  const whyUnavailable = `This host has no checkpoints, forks, reverts or recovery. An operator can ${remedy}.`

  function requireService(): CheckpointService {
    if (!service) throw new HostError('unavailable', whyUnavailable)
    return service
  }

  return {
    sessionHistory: { branchedAt: (session) => new History(db, session).state().branched_at ?? 0 },

    status({ checkpoint_limit }, { session }) {
      const recovery = service?.recovery(session) ?? { status: 'unavailable' as const, message: whyUnavailable }
      const history = new History(db, session)
      const { branch_id, head_checkpoint_id } = history.branch()
      const can = service !== null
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
      checkpoint: await requireService().checkpoint(call, reason, expected_head),
    }),

    fork: ({ name, from_checkpoint_id }, call) => requireService().fork(call, name, from_checkpoint_id),

    revertPreview: async ({ checkpoint_id }, call) => ({
      preview: { checkpoint_id, ...(await requireService().preview(call, checkpoint_id)) },
    }),

    revert: {
      // Nobody is asked to approve a revert that cannot happen.
      guard({ checkpoint_id, branch_id }, call) {
        requireWriter(call)
        return requireService().propose(call, checkpoint_id, branch_id)
      },
      handle: ({ checkpoint_id, branch_id }, call) => requireService().revert(call, checkpoint_id, branch_id),
    },

    pendingPermissions({ limit }, { session }) {
      const all = host.pendingApprovals(session)
      // The output's schema drops a request's input, and its target and title, which are made from that.
      const pending = all.slice(0, clamp(limit))
      return { count: all.length, pending, truncated: pending.length < all.length }
    },
  }
}
