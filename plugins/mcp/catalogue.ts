import { clip, didYouMean } from '#lib/wording'
import { type Frame, HostError, messageOf, z } from '#sdk'
import { type Connector, type Context, gatherConnectors } from './connectors.ts'
import { expandSecrets } from './expand.ts'

/** The one way from a caller's word to a connector, and so to anything that can be started. */
export class Catalogue {
  readonly #connectors: Connector[]
  readonly #context: Context

  constructor(context: Context) {
    this.#connectors = gatherConnectors(context, context.needs.connectors)
    this.#context = context
  }

  list(frame: Frame): Connector[] {
    return this.#allowed(frame).filter((connector) => !this.#whyOff(connector))
  }

  /** One that is forbidden to the frame reads exactly as one that does not exist. */
  find(frame: Frame, idOrName: string): Connector {
    const allowed = this.#allowed(frame)
    const byId = allowed.filter(({ id }) => id === idOrName)
    const matches = byId.length > 0 ? byId : allowed.filter(({ server }) => server.name === idOrName)
    const [connector, ...others] = matches.filter((each) => !this.#whyOff(each))
    if (others.length > 0) {
      const ids = matches.map(({ id }) => id).join(', ')
      throw new HostError('conflict', `Several MCP servers are named "${idOrName}". Use an id: ${ids}.`)
    }
    if (connector?.problem) throw new HostError('unavailable', misconfigured(connector))
    if (connector) return connector
    if (matches[0]) throw new HostError('not_found', `The MCP server "${idOrName}" is off. ${this.#whyOff(matches[0])}`)
    const known = this.list(frame).map(({ id }) => id)
    const hint = didYouMean(idOrName, known)
    throw new HostError('not_found', `There is no MCP server "${clip(idOrName, 100)}".${hint} List them with mcp.list.`)
  }

  #allowed(frame: Frame): Connector[] {
    return this.#connectors.filter(({ id }) => frame.allows('connectors', id))
  }

  #whyOff({ server: { disabled, requires = [] } }: Connector): string | undefined {
    if (disabled) return 'An operator has disabled it.'
    try {
      for (const required of requires) expandSecrets(required, this.#context.settings.env, this.#context.secrets)
      return undefined
    } catch (error) {
      return messageOf(error)
    }
  }
}

export function misconfigured({ id, problem }: Pick<Connector, 'id' | 'problem'>): string {
  return `The MCP server "${id}" is not configured properly: ${problem}.`
}

export function offersTool({ server: { allowedTools, deniedTools, tools } }: Connector, name: string): boolean {
  return (
    (allowedTools?.includes(name) ?? true) &&
    !deniedTools?.includes(name) &&
    (tools?.some((tool) => tool.name === name) ?? true)
  )
}

/** Refuses what the connector's profile rules out. */
export function checkToolCall(connector: Connector, name: string, args: object): void {
  if (!offersTool(connector, name)) {
    throw new HostError(
      'not_found',
      `The MCP server "${connector.id}" offers no tool "${name}". List them with mcp.tools.`,
    )
  }
  const schema = connector.server.tools?.find((tool) => tool.name === name)?.inputSchema
  const error = schema && z.fromJSONSchema(schema).safeParse(args).error
  if (error) throw new HostError('invalid_input', `Bad "args" for ${name}:\n${z.prettifyError(error)}`)
}
