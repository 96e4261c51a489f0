import { defineService, type Session } from '#sdk'

/** `completed` is any exit, zero or not. `failed` is an interrupt, or a fault in the kernel. */
export const runStatuses = ['completed', 'timed_out', 'launch_failed', 'failed'] as const

/** How a command ended, as the kernel that ran it reported. The host did not see it run. */
export interface Receipt {
  receipt_id: string
  frame_id: string
  /** The cell that was authorised to run it. */
  action_id: string
  generation: number
  /** Masked. */
  command: string
  command_sha256: string
  workdir: string
  status: (typeof runStatuses)[number]
  exit_code: number | null
  stdout_sha256: string
  stderr_sha256: string
  /** Masked, and only the end. */
  stdout_preview: string
  stderr_preview: string
  created_at: number
}

export interface BashEvidence {
  /** A cell's receipts for this exact command, oldest first. Success is `completed` with exit code 0. */
  receipts(session: Session, cellId: string, command: string): Receipt[]
  /** How the command could exit with 0 although a part of it failed, as a phrase. Null if it could not. */
  howFailureCanHide(command: string): string | null
}

export const bashEvidence = defineService<BashEvidence>('bash.evidence')
