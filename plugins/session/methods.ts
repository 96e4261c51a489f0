import { defineMethod, z } from '#sdk'
import { Branch, Changes, Checkpoint, Overlap, Recovery, Revert } from './records.ts'

const id = z.string().trim().min(1).max(100)
const limit = (usual: number): z.ZodDefault<z.ZodInt> =>
  z.int().default(usual).describe('Clamped to between 1 and 100.')

const reads = { effect: 'read', default: 'allow', group: 'session' } as const
const stores = { effect: 'store', default: 'allow', group: 'session' } as const
/** Copying a large workspace takes longer than a call usually may. */
const timeout = 3600

export const methods = {
  status: defineMethod({
    name: 'session_status',
    summary: "The session's branches, its newest checkpoints, and what a host that stopped or died left unfinished.",
    description:
      'If a crash cut a revert short, recovery names the checkpoint that finishes it and the one that undoes it.',
    example: 'host.session_status()["recovery"]',
    input: z.strictObject({ checkpoint_limit: limit(20) }),
    output: z.object({
      root_frame_id: z.string(),
      current_branch_id: z.string(),
      head_checkpoint_id: z.string().nullable(),
      branches: z.array(Branch),
      checkpoints: z.array(Checkpoint).describe('Newest first.'),
      checkpoint_count: z.int(),
      pending_permission_count: z.int(),
      recovery: Recovery,
      capabilities: z.object({
        checkpoint: z.boolean(),
        fork: z.boolean(),
        revert: z.boolean(),
        recovery: z.boolean(),
      }),
    }),
    policy: reads,
  }),

  createCheckpoint: defineMethod({
    name: 'session_create_checkpoint',
    summary: "Keep the workspace's files as they are now, to revert to later.",
    description:
      'It holds the bytes and permission bits of regular files. left_out counts the rest: secret, denied, ' +
      'sensitive, ignored, too large, linked, special and unreadable ones. Files are copied one after another, so ' +
      'stop other writers if several must agree.',
    example: 'host.session_create_checkpoint("Before filtering")["checkpoint"]["checkpoint_id"]',
    input: z.strictObject({
      reason: z.string().trim().max(1000).default(''),
      expected_head: id.optional().describe('Fail unless this checkpoint is still the head of the branch.'),
    }),
    output: z.object({ checkpoint: Checkpoint }),
    policy: stores,
    timeout,
  }),

  fork: defineMethod({
    name: 'session_fork',
    summary: 'Start a branch at a checkpoint, and go on with it.',
    description: 'No file changes. To get the files of an older checkpoint, call session_revert next.',
    example: 'host.session_fork("stricter-filter")',
    input: z.strictObject({
      name: z.string().trim().min(1).max(200).optional(),
      from_checkpoint_id: id.optional().describe('Default: the files as they are now.'),
    }),
    output: z.object({
      branch: Branch,
      files_match: z.boolean().describe('The workspace holds the files of that checkpoint.'),
    }),
    policy: stores,
    timeout,
  }),

  revertPreview: defineMethod({
    name: 'session_revert_preview',
    summary: 'List the files that a revert would change, and change nothing.',
    example: 'host.session_revert_preview(checkpoint_id)["preview"]["removed"]',
    input: z.strictObject({ checkpoint_id: id }),
    output: z.object({ preview: Changes.extend({ checkpoint_id: z.string(), ...Overlap.shape }) }),
    policy: reads,
    timeout,
  }),

  revert: defineMethod({
    name: 'session_revert',
    summary: "Put the workspace's files back as they were at a checkpoint.",
    description:
      'It makes a checkpoint first, so it can be undone. Kernel variables are not reverted. It does no more than ' +
      'its request listed, and changes no file that it could not bring back: those are under kept, and the status ' +
      'is partial. Other sessions whose files it changes get a notice.',
    example: 'host.session_revert(checkpoint_id)["undo_checkpoint_id"]',
    input: z.strictObject({
      checkpoint_id: id,
      branch_id: id.optional().describe('The branch to go on with. Default: the current one.'),
    }),
    output: z.object({
      status: z.enum(['reverted', 'partial']).describe('Partial if some files were kept.'),
      ...Revert.shape,
      branch_id: z.string(),
      ...Changes.shape,
    }),
    policy: {
      effect: 'write',
      default: 'ask',
      group: 'session',
      guarded: true,
      target: (input) => input.checkpoint_id,
    },
    timeout,
  }),

  pendingPermissions: defineMethod({
    name: 'session_pending_permissions',
    summary: "The session's requests that wait for a person, without their inputs.",
    example: 'host.session_pending_permissions()["count"]',
    input: z.strictObject({ limit: limit(50) }),
    output: z.object({
      count: z.int().describe('Of all that wait, listed or not.'),
      pending: z.array(
        z.object({
          id: z.string(),
          method: z.string(),
          action_id: z.string(),
          sub_agent: z.string().nullable(),
          dangerous: z.boolean(),
          created_at: z.number(),
          expires_at: z.number(),
        }),
      ),
      truncated: z.boolean(),
    }),
    policy: reads,
  }),
}
