import { hash } from 'node:crypto'
import { and, eq, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { maskSecrets } from '#lib/masking'
import { clip } from '#lib/wording'
import type { Call, Database, PluginContext, Session } from '#sdk'
import type { Receipt } from './contract.ts'
import type { Report } from './methods.ts'
import { receipts } from './tables.ts'
import type { Ticket } from './tickets.ts'

const kept = { stdoutChars: 2000, stderrChars: 1200, paths: 100 }

export function sha256(text: string): string {
  return hash('sha256', text)
}

/** Stores a report, adds it to the audit, and ends the command's activity step. Returns the receipt's id. */
export function recordReceipt(
  { db, secrets }: Pick<PluginContext, 'db' | 'secrets'>,
  ticket: Ticket,
  { status, exit_code, duration_ms, stdout, stderr, workspace_diff }: Report,
  call: Call,
): string {
  const mask = (text: string): string => maskSecrets(secrets.mask(call.session, text))
  // Masking comes first, since a cut could leave half a secret unrecognised.
  const end = (text: string, chars: number): string => [...mask(text)].slice(-chars).join('')
  const { truncated, ...lists } = workspace_diff
  const diff = {
    ...Object.fromEntries(Object.entries(lists).map(([kind, paths]) => [kind, paths.slice(0, kept.paths).map(mask)])),
    truncated: truncated || Object.values(lists).some((paths) => paths.length > kept.paths),
  }
  const receipt = {
    receipt_id: newId('receipt'),
    status,
    exit_code: exit_code ?? null,
    command_sha256: ticket.binding.command_sha256,
    workdir: mask(ticket.binding.workdir),
    stdout_sha256: stdout.sha256,
    stderr_sha256: stderr.sha256,
    stdout_preview: end(stdout.tail, kept.stdoutChars),
    stderr_preview: end(stderr.tail, kept.stderrChars),
  }
  const { sessionId: session_id, frameId: frame_id, actionId: action_id, generation } = ticket
  const place = { session_id, frame_id, action_id, generation }

  const isCompleted = status === 'completed'
  const summary = isCompleted ? `exit code ${exit_code}` : status
  ticket.endStep(isCompleted && exit_code === 0 ? 'done' : 'error', receipt, summary)
  if (isCompleted && exit_code !== 0)
    call.notice('command_failed', `A shell command exited with status ${exit_code}: ${clip(mask(ticket.command), 500)}`)
  db.insert(receipts)
    .values({ ...receipt, ...place, command: mask(ticket.command), created_at: Date.now() })
    .run()
  call.attest({ ...receipt, duration_ms, workspace_diff: diff, attested_by: 'kernel' })
  return receipt.receipt_id
}

export function findReceipts(db: Database, session: Session, cellId: string, command: string): Receipt[] {
  const ofCell = and(eq(receipts.session_id, session.id), eq(receipts.action_id, cellId))
  return db
    .select()
    .from(receipts)
    .where(and(ofCell, eq(receipts.command_sha256, sha256(command))))
    .orderBy(sql`rowid`)
    .all()
}
