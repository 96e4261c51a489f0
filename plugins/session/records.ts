import { z } from '#sdk'

export const Branch = z.object({
  branch_id: z.string(),
  name: z.string(),
  from_checkpoint_id: z.string().nullable(),
  head_checkpoint_id: z.string().nullable(),
})
export type Branch = z.output<typeof Branch>

export const Omission = z.object({
  reason: z.enum([
    'ignored',
    'too_large',
    'unreadable',
    'link',
    'hard_link',
    'special',
    'sensitive',
    'secret',
    'denied',
  ]),
  count: z.int(),
  paths: z.array(z.string()).describe('The first few. Secret and denied ones are never named.'),
})
export type Omission = z.output<typeof Omission>

export const Checkpoint = z.object({
  checkpoint_id: z.string(),
  branch_id: z.string(),
  parent_checkpoint_id: z.string().nullable(),
  reason: z.string(),
  file_count: z.int(),
  size_bytes: z.int(),
  added_bytes: z.int().describe('What it does not share with earlier checkpoints.'),
  left_out: z.array(Omission),
  incomplete: z.string().nullable().describe('Why some of the workspace was not seen.'),
  created_at: z.int(),
})
export type Checkpoint = z.output<typeof Checkpoint>

const paths = z.array(z.string())

export const Changes = z.object({
  restored: paths.describe('Missing now, and brought back.'),
  overwritten: paths,
  removed: paths,
  kept: z.array(z.object({ path: z.string(), reason: z.string() })).describe('May differ, but cannot be reverted.'),
  counts: z.object({ restored: z.int(), overwritten: z.int(), removed: z.int(), kept: z.int() }),
  truncated: z.boolean().describe('A list is shorter than its count.'),
  note: z.string().describe('What a revert never changes.'),
})
export type Changes = z.output<typeof Changes>

/** Where a revert meets the work of other sessions that share the workspace. */
export const Overlap = z.object({
  written_by_others: z.array(z.object({ path: z.string(), sessions: z.array(z.string()) })),
  busy_sessions: z.array(z.string()).describe('They are in a cell, whose writes are not known until it ends.'),
})
export type Overlap = z.output<typeof Overlap>

export const Revert = z.object({
  checkpoint_id: z.string(),
  undo_checkpoint_id: z.string().describe('Holds the files as they were before. Revert to it to undo.'),
})
export type Revert = z.output<typeof Revert>

export const Recovery = z.object({
  status: z.enum(['clean', 'recovered', 'reverting', 'revert_interrupted', 'unavailable']),
  message: z.string(),
  crash_noticed_at: z.int().optional(),
  lost_cells: z.array(z.string()).optional().describe('The last cells that a host left unfinished.'),
  revert: Revert.optional(),
})
export type Recovery = z.output<typeof Recovery>
