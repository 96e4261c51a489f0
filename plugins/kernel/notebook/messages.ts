import { z } from '#sdk'

const Dictionary = z.record(z.string(), z.unknown())

/** The Jupyter request that a cell answers. Its messages go to the caller as they come. */
export const NotebookRequest = z.strictObject({
  msg_id: z.string().min(1).max(200),
  store_history: z.boolean().default(true),
  allow_stdin: z.boolean().default(false),
})
export type NotebookRequest = z.output<typeof NotebookRequest>

export const CommMessage = z.strictObject({
  type: z.enum(['comm_open', 'comm_msg', 'comm_close']),
  msg_id: NotebookRequest.shape.msg_id,
  content: Dictionary,
  metadata: Dictionary.default({}),
  buffers: z.array(z.base64()).max(10_000).default([]),
})
export type CommMessage = z.output<typeof CommMessage>

/** The requests that run none of the user's code. */
export const Query = z.strictObject({
  type: z.enum([
    'kernel_info_request',
    'complete_request',
    'inspect_request',
    'is_complete_request',
    'comm_info_request',
  ]),
  content: Dictionary.default({}),
})
export type Query = z.output<typeof Query>

/** A comm that is opened on this target has the kernel announce its widgets again, for a notebook that has just come. */
export const reopenWidgets = 'labhost.reopen_widgets'

/** What a listening client is sent. `request` is the id of the one of its own that caused it, if any did. */
export type LiveMessage = { request?: string } & (
  | { kind: 'iopub'; type: string; content: Record<string, unknown>; metadata?: object; buffers?: string[] }
  | { kind: 'accepted'; cell_id: string }
  | { kind: 'prompt'; prompt_id: string; prompt: string; password: boolean }
  /** The last of a request. `reply` is the kernel's, if it gave one. */
  | { kind: 'ended'; reply?: Record<string, unknown> }
)
