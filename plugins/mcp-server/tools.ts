import type { ToolAnnotations } from '@modelcontextprotocol/server'
import type { Cell } from 'labhost/plugins/kernel/contract'
import { z } from 'zod'
import type { SessionHandle, SessionRequest } from '#sdk'
import { taskModes } from '#sdk/call'
import { HostError } from '#sdk/errors'
import { searchCapabilities } from './capabilities.ts'
import type { McpClientState, ToolRequest } from './client-state.ts'
import { MethodCall } from './method-call.ts'
import type { Operation } from './operation.ts'
import { structured } from './replies.ts'
import { type Reply, waitFor } from './wait.ts'

interface Tool<Input extends z.ZodObject = z.ZodObject> {
  title: string
  description: string
  inputSchema: Input
  annotations?: ToolAnnotations
  run(input: z.output<Input>, toolRequest: ToolRequest): Promise<Reply>
}

const tool = <Input extends z.ZodObject>(definition: Tool<Input>): Tool => definition

const session = z.string().max(200).optional().describe('An id or a name. Leave it out for the default session.')
// Most clients give up on a request after a minute.
const wait = z.number().min(0).max(3600).default(45).describe('Seconds to wait before replying with how it stands.')
const cell_id = z.string().max(100).optional()

export const tools: Record<string, Tool> = {
  run_cell: tool({
    title: 'Run Python or R',
    description:
      'Run Python in a persistent IPython kernel. Variables last between cells, and plots come back as images. ' +
      'The global `host` reaches databases, files and other tools: see search_capabilities. ' +
      'Fetch data through `host`, keep results with host.save_artifact, and finish with host.submit_output. ' +
      'Only the status "ok" is success. If it is still running or awaiting approval, follow it with get_cell.',
    inputSchema: z.strictObject({
      code: z.string(),
      language: z
        .string()
        .optional()
        .describe('"python", the default, or "r", where host is host$science$search(...).'),
      session,
      timeout: z.number().positive().optional().describe('Seconds until the cell is interrupted. Default: never.'),
      wait,
    }),
    async run({ code, language, timeout, wait, ...input }, toolRequest) {
      const session = await toolRequest.client.session(input.session)
      toolRequest.request.signal.throwIfAborted()
      const cell = await session.call<Cell>('kernel.execute', { code, language, timeout, wait: 0 })
      return waitFor(await follow(session, cell), { wait, isOwner: true }, toolRequest)
    },
  }),

  get_cell: tool({
    title: 'Get a result',
    description: 'Wait for a cell or a call that had not finished, or read more of its output. It runs nothing again.',
    inputSchema: z.strictObject({
      cell_id: cell_id.describe("Default: the session's latest cell."),
      session,
      wait,
      offset: z.int().min(0).optional().describe('Read the text from this character on.'),
      first_image: z.int().min(0).optional().describe('Skip this many images.'),
    }),
    annotations: { readOnlyHint: true },
    async run({ cell_id, session, ...waiting }, toolRequest) {
      const { client } = toolRequest
      const operation = findCall(client, cell_id) ?? (await findCell(await client.session(session), cell_id))
      return waitFor(operation, { ...waiting, isOwner: false }, toolRequest)
    },
  }),

  interrupt: tool({
    title: 'Interrupt',
    description: 'Stop the running cell, or the cell or call named. Variables are kept.',
    inputSchema: z.strictObject({ cell_id, session }),
    async run({ cell_id, session }, { client }) {
      const call = findCall(client, cell_id)
      if (call) return structured({ interrupted: (await call.stop()) ? call.id : null })
      return structured(await (await client.session(session)).call('kernel.interrupt', cell_id ? { cell_id } : {}))
    },
  }),

  open_session: tool({
    title: 'Open a session',
    description:
      'Open a second session, with a kernel of its own. Most work needs none. Pass the id that it returns as `session` to the other tools.',
    inputSchema: z.strictObject({
      name: z.string().optional().describe('An existing name resumes that session.'),
      project: z.string().optional(),
      mode: z.enum(taskModes).optional(),
      target: z.string().optional().describe('A remote-compute target for its kernel and files, or TARGET:FOLDER.'),
      resources: z.looseObject({}).optional().describe('For Slurm: cpus, memory, gpus, time, partition.'),
    }),
    annotations: { destructiveHint: false, openWorldHint: false },
    async run(request, toolRequest) {
      const { client } = toolRequest
      const connection = await client.access.connection()
      const { id } = await connection.openSession(request as SessionRequest)
      const session = await client.session(id)
      if (!request.target) return structured({ id, session: id })
      const earlier = await connection.listApprovals()
      const call = new MethodCall({ session, method: 'kernel.allocate', input: {}, earlier }, client.calls)
      const reply = await waitFor(call, { wait: wait.parse(undefined), isOwner: true }, toolRequest)
      if ('isError' in reply && reply.isError && !request.name) await connection.deleteSession(id).catch(() => {})
      return reply
    },
  }),

  search_capabilities: tool({
    title: 'Find host methods',
    description:
      'Find host.* methods and science databases, with signatures and an example. With no query, list every name.',
    inputSchema: z.strictObject({
      query: z.string().trim().default('').describe('A few words, such as "protein database".'),
      limit: z.int().min(1).max(50).optional(),
      session,
    }),
    annotations: { readOnlyHint: true, openWorldHint: false },
    async run({ query, limit, session }, { client }) {
      return {
        content: [{ type: 'text', text: await searchCapabilities(await client.session(session), query, limit) }],
      }
    },
  }),

  call: tool({
    title: 'Call a host method',
    description: 'Call one host method with no Python. For more than one step, or a large result, use run_cell.',
    inputSchema: z.strictObject({
      method: z.string().max(200).describe('A name from search_capabilities, such as "science.search".'),
      input: z.looseObject({}).default({}).describe('The arguments, by name.'),
      session,
      wait,
    }),
    async run({ input, wait, ...rest }, toolRequest) {
      const { client } = toolRequest
      const method = rest.method.replace(/^host\./, '')
      // The host would say so too, but only after a person had approved the command.
      if (method === 'bash') {
        throw new HostError('invalid_input', 'Nothing was run. Call host.bash(command) in a cell, with run_cell.')
      }
      const session = await client.session(rest.session)
      const earlier = await (await client.access.connection()).listApprovals()
      toolRequest.request.signal.throwIfAborted()
      const call = new MethodCall({ session, method, input, earlier }, client.calls)
      return waitFor(call, { wait, isOwner: true }, toolRequest)
    },
  }),
}

function findCall({ calls }: McpClientState, id: string | undefined): MethodCall | undefined {
  if (!id?.startsWith('call_')) return undefined
  if (calls.has(id)) return calls.get(id)
  throw new HostError('not_found', `The reply to ${id} is no longer kept. It was read, or the server has restarted.`)
}

async function findCell(session: SessionHandle, id: string | undefined): Promise<Operation> {
  const cell_id = id || (await session.call<{ cells: Cell[] }>('kernel.cells', { limit: 1 })).cells[0]?.cell_id
  if (!cell_id) throw new HostError('not_found', 'This session has no cells yet. Run one with run_cell.')
  return follow(session, await session.call('kernel.result', { cell_id, wait: 0 }))
}

/** Imported late, since the kernel's contract brings in the whole host, and listing the tools must be quick. */
async function follow(session: SessionHandle, cell: Cell): Promise<Operation> {
  const { CellRun } = await import('./cell-run.ts')
  return new CellRun(session, cell)
}
