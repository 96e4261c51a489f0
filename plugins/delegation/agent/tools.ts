import { Cell, isFinished } from 'labhost/plugins/kernel/contract'
import type { Tool, ToolCall } from 'labhost/plugins/llm/contract'
import { stringifyJson } from '#lib/json'
import { clip } from '#lib/wording'
import { HostError, unwrap, z } from '#sdk'
import type { Context } from '../needs.ts'
import type { Agent } from './agent.ts'
import { describeCell } from './cell-text.ts'

export interface ToolResult {
  /** `invalid`: the call itself was malformed. `failed`: it was tried, and did not work. */
  status: 'ok' | 'failed' | 'invalid'
  text: string
}

const CellInput = z.strictObject({ code: z.string().regex(/\S/).describe('Python.') })

export function toolsOf({ caller }: Agent, { host }: Context): Record<string, Tool> {
  const submit = host.methods(caller).find(({ name }) => name === 'submit_output')
  if (!submit) throw new HostError('unavailable', 'There is no method submit_output, so no agent could finish.')
  return {
    run_cell: {
      description: 'Run Python in your kernel, and get its status and output.',
      inputSchema: z.toJSONSchema(CellInput),
    },
    submit_output: { description: `${submit.summary} ${submit.description}`, inputSchema: submit.input_schema },
  }
}

/** Throws only if the fault is the host's, which the model could not mend. */
export async function useTool({ name, input }: ToolCall, agent: Agent, context: Context): Promise<ToolResult> {
  if (name === 'submit_output') return submit(input, agent, context)
  if (name !== 'run_cell')
    return invalid(`There is no tool "${clip(name, 100)}". The tools are run_cell and submit_output.`)
  const code = CellInput.safeParse(input).data?.code
  if (code === undefined) return invalid('run_cell takes a JSON object with one key, "code", whose value is Python.')
  return runCell(code, agent, context)
}

async function submit(input: unknown, { caller }: Agent, { host }: Context): Promise<ToolResult> {
  const outcome = await host.dispatch(caller, 'submit_output', input)
  if ('result' in outcome) return { status: 'ok', text: stringifyJson(outcome.result) }
  return { status: outcome.error.code === 'invalid_input' ? 'invalid' : 'failed', text: outcome.error.message }
}

async function runCell(code: string, agent: Agent, { host, options }: Context): Promise<ToolResult> {
  const asHost = { ...agent.caller, asHost: true }
  // Begun without waiting, because its id is needed to follow its approvals and to interrupt it.
  const begun = await host.dispatch(asHost, 'kernel.execute', { code, timeout: options.cellSeconds, wait: 0 })
  if ('error' in begun && begun.error.code === 'denied') return { status: 'failed', text: begun.error.message }

  let cell = Cell.parse(unwrap(begun))
  agent.cellId = cell.cell_id
  if (!isFinished(cell.status))
    cell = Cell.parse(unwrap(await host.dispatch(asHost, 'kernel.result', { cell_id: cell.cell_id })))
  agent.cellId = undefined
  const text = describeCell(cell, options.outputChars)
  if (cell.generation === null) throw new HostError('unavailable', `Its kernel did not run the cell. ${text}`)
  return { status: cell.status === 'ok' ? 'ok' : 'failed', text }
}

function invalid(text: string): ToolResult {
  return { status: 'invalid', text }
}
