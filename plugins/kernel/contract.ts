import type { FileHandle } from 'node:fs/promises'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import { type Call, type Caller, defineService, type Frame, type Notice, type Session, z } from '#sdk'
import type { Channels } from './jupyter/channels.ts'
import type { Question, Runtime } from './language.ts'
import { Output } from './outputs/output.ts'
import type { SandboxStatus } from './sandbox-status.ts'

export type { Channel, Channels, OpenChannels } from './jupyter/channels.ts'
export * from './language.ts'
export * from './launcher.ts'
export * from './machines.ts'
export type { LiveMessage } from './notebook/messages.ts'
export * from './readable/outputs.ts'
export * from './sandbox-status.ts'

export { Output }

export const unfinishedStatuses = ['queued', 'running', 'awaiting_approval'] as const
export const CellStatus = z.enum([
  'ok',
  'error',
  'timeout',
  'interrupted',
  'kernel_restarted',
  'lost',
  ...unfinishedStatuses,
])
export type CellStatus = z.output<typeof CellStatus>

export function isFinished(status: string): boolean {
  return !unfinishedStatuses.some((unfinished) => unfinished === status)
}

export const languageName = z.string().trim().toLowerCase().max(40)

const RanBy = z.object({ user: z.string(), surface: z.string() })
export type RanBy = z.output<typeof RanBy>

export const Cell = z.object({
  cell_id: z.string(),
  status: CellStatus,
  execution_count: z.number().nullable(),
  generation: z.number().nullable().describe('Changes at each kernel start.'),
  outputs: z.array(Output),
  truncated: z.boolean().describe('Some output was cut. A notice says where the whole is.'),
  notices: z.array(z.object({ kind: z.string(), message: z.string() })),
  files_written: z.array(z.string()).describe('Workspace files that the cell wrote, by whatever means.'),
  language: z.string(),
  ran_by: RanBy.nullable().describe('Null for a cell that 0.1.0 stored.'),
})
export type Cell = z.output<typeof Cell>

/** One change to a running cell's outputs. A `cell_output` event carries a list of them. */
export type OutputChange =
  | { change: 'add'; output: Output; display_id?: string }
  | { change: 'update'; display_id: string; data: Record<string, unknown>; metadata: Record<string, unknown> }
  | { change: 'clear' }

export interface StoredCell extends Cell {
  frame_id: string
  code: string
  created_at: number
  updated_at: number
}

/** Every session's cells as a subquery, for work over more of them than is worth reading one by one. */
export const cellsInStore = `(
  SELECT rowid AS position, cell_id, frame_id, session_id, status, code, files_written, created_at,
    (SELECT coalesce(group_concat(value ->> 'text', ''), '') FROM json_each(outputs) WHERE value ->> 'name' = 'stdout')
      AS stdout
  FROM kernel_cells)`

export type CellOutline = Pick<StoredCell, 'cell_id' | 'frame_id' | 'status' | 'created_at' | 'updated_at'>

/** A cell that has begun to run. */
export interface ObservedCell {
  session: Session
  frame_id: string
  generation: number
  cell_id: string
  /** It was begun under an earlier host, which may have had some of its reports. */
  isResumed?: boolean
}

/** The host's side of code that watches cells from inside their kernel. The kernel plugin only carries what they say. */
export interface CellObserver {
  /** A kernel reports at a cell's end, and when it is asked to. Returns what to add to the cell's result. */
  onReport(
    cell: ObservedCell,
    report: unknown,
  ): { changes: { path: string; exists: boolean }[]; notices: Cell['notices']; variables: string[] }
  /** What the kernel is told beside the outcome of a host call that it made, if anything. */
  afterCall(caller: Caller): unknown
}

export const cellObserver = defineService<CellObserver>('kernel.observer')

export interface Kernels {
  /** A cell of any frame of the session, as it was last stored. */
  cell(sessionId: string, cellId: string): StoredCell | undefined
  /** Oldest first, read one at a time. */
  cells(sessionId: string): Iterable<StoredCell>
  /** Oldest first, and cheap. */
  outline(sessionId: string): CellOutline[]
  /** The generation of a frame's kernel, if one is running in this process. */
  generation(sessionId: string, frameId: string): number | undefined
  /** Has the kernel that makes this call report to the observer now, on its cell so far. */
  collectReport(call: Call): Promise<void>
  /**
   * Runs `listener` when the code of the cell that makes this call has ended, and before its result is given.
   * The cell gets the notice that it returns. False if the call comes from no running cell.
   * With `cellId`, it is that unfinished cell of the caller's frame.
   */
  whenCellEnds(call: Call, listener: (cell: Cell) => Promise<Notice | undefined>, cellId?: string): boolean
  /** Puts a question to the caller's kernel, from one of its cells or from outside. The answer is masked. */
  inspect(call: Call, question: Question): Promise<Record<string, unknown>>
  /** The interpreter of the caller's kernel, if that is running. */
  runtime(call: Call): Runtime | undefined
  sandbox(session: Session): Promise<SandboxStatus>
  /** Whether the caller's kernel is running, and in a sandbox. */
  isConfined(call: Call): boolean
  /** Opens a plain file that the caller's kernel has written in its private folder. It follows no link. */
  openOwnFile(call: Call, name: string): Promise<{ handle: FileHandle; size: number }>
  /** The path at which the caller's kernel can read a file of the session's `handoutFolder`. */
  handOut(call: Call, file: string): Promise<string>
  /** Why no sandbox may be given this real path. It completes a sentence that begins with the path. */
  whyNotMountable(path: string, writable: boolean): string | undefined
  /** Brings the session's new mounts into the caller's running kernel. If that cannot be done, it returns why. */
  followMounts(call: Call): Promise<string | undefined>
  /** A connection to a port on the loopback of a kernel in the caller's project, if one has a server there. */
  connectToServer(call: Call, port: number): Promise<{ socket: Socket; isInOwnKernel: boolean } | undefined>
  /** Compiles source with the session's interpreter, and never runs it. Returns why it is not valid, or null. */
  compile(call: Call, source: Uint8Array, filename: string): Promise<string | null>
  /** Ends a frame's kernel, and any cells that it has not finished. */
  close(session: Session, frameId: string, reason: string): Promise<void>
}

export const kernels = defineService<Kernels>('kernel.kernels')

/** For a launcher: writes a connection file in a private folder, and gives the channels that it names. */
export async function localChannels(folder: string, transport: 'ipc' | 'tcp'): Promise<Channels & { file: string }> {
  return (await import('./jupyter/zeromq.ts')).zeromqChannels(folder, transport)
}

/** The one part of the data folder that a session's kernels can read. Plugins put files there for cells. */
export function handoutFolder({ storageDir }: Session): string {
  return join(storageDir, 'handouts')
}

/** Whether a frame's own code may write the workspace. It cannot ask, so a frame that has to ask may not. */
export function writesUnasked(frame: Frame): boolean {
  return (frame.can('write_file') || frame.can('bash')) && !frame.policy.permissions.write_file
}
