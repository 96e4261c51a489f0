import { hash } from 'node:crypto'
import { clip } from '#lib/wording'
import { HostError, messageOf } from '#sdk'
import type { ResponseDigest } from '../results.ts'
import { type Body, parseBody, readWhole } from './body.ts'
import type { Connector, Endpoint, Reply, RequestParts, Tools } from './connector.ts'
import { commonReason, drift, failure, failureIn } from './failures.ts'
import { buildRequest, type Outgoing } from './outgoing.ts'
import { docOf, isLost } from './paths.ts'
import type { Incoming, Transport } from './transport.ts'

/** A request, and the answer that was taken for it. */
export interface Exchange {
  endpoint: string
  digest: ResponseDigest
  status: number
  contentType: string | null
  /** The body as it was received. */
  bytes: Uint8Array
  /** The answer meant "no matches", so it has none of the paths. */
  isNone: boolean
}

/** The requests of one search or fetch. Every response passes here, so every one is checked, hashed and kept. */
export class Retrieval {
  readonly connector: Connector
  readonly exchanges: Exchange[] = []
  readonly warnings = new Set<string>()
  /** Rows that had no id. */
  dropped = 0
  /** A failure left a gap that a warning describes, so the result is not worth caching. */
  isPartial = false
  release: string | undefined
  readonly builds = new Set<string>()
  readonly tools: Tools
  readonly #transport: Transport

  constructor(connector: Connector, transport: Transport, pause: Tools['pause'] = async () => {}) {
    this.connector = connector
    this.#transport = transport
    this.tools = {
      request: this.request,
      warn: this.warn,
      stateBuild: (build) => void this.builds.add(clip(build, 100)),
      pause,
    }
  }

  readonly warn = (message: string): void => void this.warnings.add(clip(message, 1000))

  readonly request = async (name: string, parts: RequestParts = {}): Promise<Reply> => {
    const endpoint = this.connector.endpoints[name]
    if (!endpoint) throw new HostError('internal', `The connector "${this.connector.id}" has no endpoint "${name}".`)
    const request = buildRequest(name, endpoint, parts)
    return this.#transport(request, async (incoming) => {
      const bytes = await readWhole(this.connector, incoming.chunks)
      const body = parseBody(bytes)
      const reply = { status: incoming.status, headers: incoming.headers, body: body.doc, text: body.text }
      const isNone = endpoint.meansNone?.(reply) ?? false
      if (!isNone) this.#refuseFailure(endpoint, reply, body)
      this.release ??= this.connector.release?.(reply)

      const digest = digestOf(request, incoming, hash('sha256', bytes), bytes.length)
      const contentType = incoming.headers.get('content-type')
      this.exchanges.push({ endpoint: name, digest, status: incoming.status, contentType, bytes, isNone })
      if (isNone) return { ...reply, body: docOf(undefined) }
      const lost = endpoint.required.filter((path) => isLost(body.doc, path))
      if (lost.length > 0) throw drift(this.connector, `its "${name}" answer lacks ${lost.join(', ')}`)
      return reply
    })
  }

  /** Runs the connector's own code. If that trips, it met a shape that it was not written for. */
  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work()
    } catch (error) {
      if (error instanceof HostError || (error as Error)?.name === 'AbortError') throw error
      throw drift(this.connector, `reading it failed (${clip(messageOf(error), 300)})`)
    }
  }

  /** Leaves out, and counts, the items that have no id. If none has one, the ids have moved. */
  withIds<Item extends { id: string | undefined }>(items: Item[]): (Item & { id: string })[] {
    const kept = items.filter((item): item is Item & { id: string } => typeof item.id === 'string' && item.id !== '')
    if (items.length > 0 && kept.length === 0) throw drift(this.connector, 'no row has an id')
    this.dropped += items.length - kept.length
    return kept
  }

  #refuseFailure(endpoint: Endpoint, reply: Reply, body: Body): void {
    const { format = 'json', required, glitch } = endpoint
    const { source } = this.connector
    const failed = failureIn(this.connector, reply, body, endpoint)
    if (failed) throw failed

    const isUnusable = body.format !== format || required.some((path) => isLost(body.doc, path))
    const reason = isUnusable && commonReason(body)
    if (reason) throw new HostError('upstream_error', `${source} sent an error with status ${reply.status}: ${reason}`)
    const sent = body.format === 'html' ? 'a web page' : body.text ? 'a broken answer' : 'an empty answer'
    const fault = body.format === format ? glitch?.(reply) : `${sent} in place of ${format.toUpperCase()}`
    if (fault) throw failure('upstream_error', `${source} sent ${fault}. Try again later.`, { isTransient: true })
  }
}

export function digestOf(
  { url, body }: Outgoing,
  { headers }: Incoming,
  sha256: string,
  bytes: number,
): ResponseDigest {
  const wasDecoded = (headers.get('content-encoding') ?? 'identity') !== 'identity'
  const hashed = wasDecoded ? 'decoded_content' : 'response_bytes'
  return { url: url.href, sha256, bytes, hashed, ...(body !== undefined && { request_body: body }) }
}
