import type { CallToolResult } from '@modelcontextprotocol/client'
import { escapeGlob } from '#lib/glob'
import { stringifyJson } from '#lib/json'
import { clip } from '#lib/wording'
import { type Assessment, type Call, HostError, type Implementation } from '#sdk'
import { Catalogue, checkToolCall, misconfigured, offersTool } from './catalogue.ts'
import { fromSdk, maxMessageBytes, toSdk } from './channel.ts'
import type { Connector, Context } from './connectors.ts'
import type { Around, ToolCall, ToolResult } from './contract.ts'
import { startDeadline } from './deadline.ts'
import { type Cursors, type Kind, listAllTools, listPage, type Page } from './discovery.ts'
import { environmentOf } from './launch.ts'
import type { methods } from './methods.ts'
import { type Exchange, Pool } from './pool.ts'
import { savedCalls } from './tables.ts'
import { acceptEntry, assessEntry } from './vetting.ts'

const defaultSeconds = 60

interface Addressed {
  server: string
  timeout?: number
}

export function activate(context: Context): Implementation<typeof methods> {
  const { db, host, secrets, settings } = context
  const catalogue = new Catalogue(context)
  const pool = new Pool(context)
  context.onDispose(() => pool.close())
  const listingsOf = context.sessionMemory('listings', () => new Map<string, Cursors>())

  const find = ({ server }: Addressed, { frame }: Call): Connector => catalogue.find(frame, server)

  const secondsOf = ({ timeout }: Addressed, { server }: Connector): number =>
    timeout ?? server.timeoutSeconds ?? defaultSeconds

  async function ask<Result>(input: Addressed, call: Call, exchange: Exchange<Result>): Promise<Result> {
    const connector = find(input, call)
    acceptEntry(context, connector)
    return secrets.mask(call.session, fromSdk(await pool.use(connector, call, secondsOf(input, connector), exchange)))
  }

  async function callTool(input: Addressed, toolCall: ToolCall): Promise<ToolResult> {
    const { call, tool: name, args } = toolCall
    const connector = find(input, call)
    const request: Exchange<CallToolResult> = (client, options) =>
      client.callTool({ name, arguments: toSdk(args) }, options)
    if (!connector.handler) return toResult(await ask(input, call, request))
    acceptEntry(context, connector)
    const { env } = environmentOf(connector, { settings, secrets, workspace: call.session.workspace })
    const { signal, cancel } = startDeadline(secondsOf(input, connector), [call.signal])
    const answer = host.withService(connector.handler, (handle) => handle({ ...toolCall, env, signal }))
    return secrets.mask(call.session, await answer.finally(cancel))
  }

  async function page(kind: Kind, input: Addressed & { cursor?: string }, call: Call): Promise<Page> {
    const { id, server } = find(input, call)
    if (server.tools) return { items: [], next_cursor: null }
    const [listings, key] = [listingsOf(call.session), `${kind} ${id}`]
    const cursors = listings.get(key) ?? []
    listings.set(key, cursors)
    return ask(input, call, (client, options) => listPage(client, { kind, cursor: input.cursor, cursors }, options))
  }

  function assessContact(input: Addressed, call: Call, item?: string): Assessment {
    const connector = find(input, call)
    return { ...assess(connector, item), ...assessEntry(context, connector, input, call) }
  }

  function assessReading(input: Addressed, call: Call, item: string): Assessment {
    const connector = find(input, call)
    if (!connector.server.tools) return assessContact(input, call, item)
    throw new HostError('not_found', `The MCP server "${connector.id}" offers only tools. List them with mcp.tools.`)
  }

  /** A list that the entry itself gives needs no server. */
  function guard(input: Addressed, call: Call): Assessment {
    const connector = find(input, call)
    return connector.server.tools ? assess(connector) : assessContact(input, call)
  }

  return {
    list: (_, { frame }) =>
      catalogue.list(frame).map(({ id, problem, server: { name = id, description = '' } }) => ({
        id,
        name,
        description: problem ? misconfigured({ id, problem }) : description,
      })),

    tools: {
      guard,
      async handle(input, call) {
        const connector = find(input, call)
        const tools: Record<string, unknown>[] = connector.server.tools ?? (await ask(input, call, listAllTools))
        return { tools: tools.filter(({ name }) => offersTool(connector, String(name))) }
      },
    },

    call: {
      guard(input, call) {
        checkToolCall(find(input, call), input.tool, input.args)
        refuseOversized(input.args)
        return assessContact(input, call, input.tool)
      },
      async handle(input, call) {
        const { tool, args } = input
        const { id, server, around = (_, send) => send(args) } = find(input, call)
        const through = (hook: Around): Promise<ToolResult> =>
          hook({ call, tool, args }, (given) => callTool(input, { call, tool, args: given }))
        const result = await (typeof around === 'function' ? through(around) : host.withService(around, through))
        if (result.is_error) {
          // The words are the server's, so they stay in the result, which is screened.
          const message = `The tool ${clip(tool, 100)} of "${id}" reported a failure. Its result has is_error set.`
          call.notice('tool_error', message)
        } else if (server.saveCalls) {
          const saved = secrets.mask(call.session, { arguments: args, text: result.text, raw: result.raw })
          const place = { call_id: call.id, session_id: call.session.id, server: id, tool }
          db.insert(savedCalls)
            .values({ ...place, ...saved, created_at: Date.now() })
            .run()
        }
        return result
      },
    },

    resources: {
      guard,
      handle: (input, call) =>
        page('resources', input, call).then(({ items, next_cursor }) => ({ resources: items, next_cursor })),
    },

    readResource: {
      guard: (input, call) => assessReading(input, call, input.uri),
      handle: (input, call) => ask(input, call, (client, options) => client.readResource({ uri: input.uri }, options)),
    },

    prompts: {
      guard,
      handle: (input, call) =>
        page('prompts', input, call).then(({ items, next_cursor }) => ({ prompts: items, next_cursor })),
    },

    getPrompt: {
      guard(input, call) {
        refuseOversized(input.arguments)
        return assessReading(input, call, input.name)
      },
      async handle(input, call) {
        const params = { name: input.name, arguments: input.arguments }
        const { description = null, messages } = await ask(input, call, (client, options) =>
          client.getPrompt(params, options),
        )
        return { description, messages }
      },
    },
  }
}

/** Rules see the id, so that calling a server by its name gets round none of them. */
function assess({ id, server: { name = id } }: Connector, item?: string): Assessment {
  if (item === undefined) return { target: id, aliases: [name] }
  return { target: `${id}/${item}`, aliases: [`${name}/${item}`, id, name], patterns: [`${escapeGlob(id)}/*`] }
}

function refuseOversized(args: object): void {
  if (Buffer.byteLength(stringifyJson(args)) <= maxMessageBytes) return
  throw new HostError('too_large', `The arguments are over ${maxMessageBytes / 2 ** 20} MiB, the limit of one message.`)
}

function toResult(raw: CallToolResult): ToolResult {
  const texts = raw.content.flatMap((part) => {
    if (part.type === 'text') return part.text
    return part.type === 'resource' && 'text' in part.resource ? part.resource.text : []
  })
  const text =
    texts.length > 0 || raw.structuredContent === undefined ? texts.join('\n') : stringifyJson(raw.structuredContent)
  return { is_error: raw.isError === true, text, raw }
}
