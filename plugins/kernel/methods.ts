import { seconds, secondsOrZero } from '#lib/quantities'
import { defineMethod, z } from '#sdk'
import { Cell, languageName } from './contract.ts'
import { NotebookRequest } from './notebook/messages.ts'
import { notebookMethods } from './notebook/methods.ts'

const wait = secondsOrZero.optional().describe('Seconds to wait before returning the cell as it stands.')
const cell_id = z.string().max(100)

const Status = z.looseObject({
  state: z.enum(['stopped', 'starting', 'idle', 'busy']),
  ready: z.boolean().describe('The kernel answered a probe.'),
  generation: z.number().nullable(),
  python: z.string().nullable().describe("The interpreter. Another language's stands under that language's id."),
  running_cell: z.string().nullable(),
  queued_cells: z.array(z.string()),
})
export type Status = z.output<typeof Status>

const CellSummary = Cell.pick({
  cell_id: true,
  status: true,
  execution_count: true,
  language: true,
  ran_by: true,
}).extend({
  code: z.string().describe('The first 2,000 characters.'),
  created_at: z.number(),
})

const Variable = z.object({
  type: z.string(),
  dtype: z.string().nullable(),
  shape: z.array(z.number()).nullable(),
  name: z.string(),
  length: z.number().nullable(),
  preview: z.string().nullable(),
  language: z.string().optional().describe("Only where it is not the kernel's own, as in R."),
})

export const methods = {
  execute: defineMethod({
    name: 'kernel.execute',
    summary: "Run code in the session's kernel. Variables last from cell to cell.",
    description:
      'Cells run one at a time, in order. A cell that fails is still a successful call: read its status. ' +
      '"timeout" and "interrupted" keep the variables, "kernel_restarted" loses them, and "lost" means that the ' +
      'host stopped first. A cell runs once, even if its caller leaves.',
    input: z.strictObject({
      code: z.string(),
      timeout: seconds.optional().describe('Seconds until the cell is interrupted. Default: never.'),
      wait,
      language: languageName.optional().describe('"python", the default, or "r".'),
      request: NotebookRequest.optional().describe('For the kernelspec: the Jupyter request that it answers.'),
    }),
    output: Cell,
    policy: { effect: 'execute', default: 'allow' },
    timeout: null,
  }),

  result: defineMethod({
    name: 'kernel.result',
    summary: 'Get a cell, waiting for its end unless told how long to wait.',
    input: z.strictObject({ cell_id, wait }),
    output: Cell,
    policy: { effect: 'read', default: 'allow' },
    timeout: null,
    quiet: true,
  }),

  cell: defineMethod({
    name: 'kernel.cell',
    summary: 'Read a cell as it was last stored, with its whole code. It never waits.',
    description: "The session's own agent can read its children's cells too.",
    input: z.strictObject({ cell_id }),
    output: Cell.extend({ frame_id: z.string(), code: z.string(), created_at: z.number(), updated_at: z.number() }),
    policy: { effect: 'read', default: 'allow' },
    quiet: true,
    viewable: true,
  }),

  cells: defineMethod({
    name: 'kernel.cells',
    summary: "List the session's cells, newest first.",
    input: z.strictObject({
      limit: z.int().min(1).max(500).default(20),
      before: cell_id.optional().describe('List the cells older than this one.'),
    }),
    output: z.object({ cells: z.array(CellSummary) }),
    policy: { effect: 'read', default: 'allow' },
    quiet: true,
    viewable: true,
  }),

  output: defineMethod({
    name: 'kernel.output',
    summary: "Read a cell's whole printed text, a page at a time.",
    input: z.strictObject({
      cell_id,
      offset: z.int().min(0).default(0).describe('In bytes. Pass the last next_offset.'),
      limit: z.int().min(4).max(4_000_000).default(100_000),
    }),
    output: z.object({ text: z.string(), next_offset: z.number().nullable(), total_bytes: z.number() }),
    policy: { effect: 'read', default: 'allow' },
    quiet: true,
  }),

  image: defineMethod({
    name: 'kernel.image',
    summary: 'Read an image that was too large to keep in its cell.',
    input: z.strictObject({ cell_id, name: z.string().max(100).describe('Such as output-1.png.') }),
    output: z.object({ base64: z.string() }),
    policy: { effect: 'read', default: 'allow' },
    quiet: true,
  }),

  interrupt: defineMethod({
    name: 'kernel.interrupt',
    summary: 'Interrupt the running cell, or the one named. Variables are kept.',
    input: z.strictObject({ cell_id: cell_id.optional() }),
    output: z.object({ interrupted: z.string().nullable().describe('The cell, or null if there was none to stop.') }),
    policy: { effect: 'execute', default: 'allow', urgent: true },
  }),

  restart: defineMethod({
    name: 'kernel.restart',
    summary: 'Start a fresh kernel. Its variables are lost, until kernel.restore.',
    output: Status,
    policy: { effect: 'execute', default: 'allow', urgent: true },
    timeout: null,
  }),

  status: defineMethod({
    name: 'kernel.status',
    summary: 'Say what the kernel is doing. It starts none.',
    description: "The result also has the path of the running interpreter, or null, under its language's name.",
    output: Status,
    policy: { effect: 'read', default: 'allow' },
    quiet: true,
  }),

  vars: defineMethod({
    name: 'kernel.vars',
    summary: "List the kernel's variables, with their types and shapes.",
    example: 'host.kernel.vars()',
    output: z.object({
      count: z.number(),
      truncated: z.boolean(),
      variables: z.array(Variable),
    }),
    policy: { effect: 'read', default: 'allow' },
    quiet: true,
  }),

  ...notebookMethods,
}
