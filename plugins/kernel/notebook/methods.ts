import { defineMethod, z } from '#sdk'
import { Cell, languageName } from '../contract.ts'
import { CommMessage, Query } from './messages.ts'

const prompt = z.strictObject({ prompt: z.string().max(100_000).default('') })
const typed = z.object({ value: z.string() })
const partOfCell = { default: 'allow', follows: 'kernel.execute' } as const
const unhurried = { timeout: null, quiet: true }

export const notebookMethods = {
  input: defineMethod({
    name: 'kernel.input',
    summary: "Ask the person at the notebook for a line, and tape it. A cell's input() calls this for you.",
    input: prompt,
    output: typed,
    policy: { ...partOfCell, effect: 'store', taped: true },
    ...unhurried,
  }),

  getpass: defineMethod({
    name: 'kernel.getpass',
    summary:
      "Ask the person at the notebook for a password, which is never stored. A cell's getpass() calls this for you.",
    input: prompt,
    output: typed,
    policy: { ...partOfCell, effect: 'store', taped: true, secret: ['value'] },
    ...unhurried,
  }),

  reply: defineMethod({
    name: 'kernel.reply',
    summary: "Answer a cell's prompt. The kernelspec calls this for you.",
    input: z.strictObject({ prompt_id: z.string().max(100), value: z.string() }),
    output: z.object({ ok: z.literal(true) }),
    policy: { ...partOfCell, effect: 'store', secret: ['value'] },
    quiet: true,
  }),

  query: defineMethod({
    name: 'kernel.query',
    summary: 'Ask the kernel for completions, help or its version. The kernelspec and the console call this for you.',
    input: Query.extend({ language: languageName.optional() }),
    output: z.object({ content: z.record(z.string(), z.unknown()) }),
    policy: { ...partOfCell, effect: 'read' },
    ...unhurried,
  }),

  comm: defineMethod({
    name: 'kernel.comm',
    summary: "Pass on a widget's message, as a cell if it runs code. The kernelspec calls this for you.",
    input: CommMessage,
    output: z.object({ cell: Cell.nullable() }),
    // The cell is a call of its own, and is what a replay runs.
    policy: { ...partOfCell, effect: 'store' },
    ...unhurried,
  }),
}
