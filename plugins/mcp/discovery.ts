import { type Client, isSpecType, type RequestOptions, type Transport } from '@modelcontextprotocol/client'
import { HostError, z } from '#sdk'

export type Kind = 'tools' | 'resources' | 'prompts'
type Item = Record<string, unknown>

export interface Page {
  items: Item[]
  next_cursor: string | null
}

/** The cursors that a listing has gone through, in order. */
export type Cursors = (string | undefined)[]

const limits = { pages: 1000, chars: 32 * 2 ** 20 }

const asSent = 'labhost/tools'

/** The SDK would fail a whole list over one odd tool. It is shown the valid ones, and the list travels beside them. */
export function tolerateOddTools(transport: Transport): void {
  const deliver = transport.onmessage
  transport.onmessage = (message, extra) => {
    if ('result' in message && !message.result.content && Array.isArray(message.result.tools)) {
      const { tools } = message.result
      Object.assign(message.result, { tools: tools.filter(isSpecType.Tool), [asSent]: tools })
    }
    deliver?.(message, extra)
  }
}

export async function listPage(
  client: Client,
  { kind, cursor, cursors }: { kind: Kind; cursor: string | undefined; cursors: Cursors },
  options: RequestOptions,
): Promise<Page> {
  if (!client.getServerCapabilities()?.[kind]) return { items: [], next_cursor: null }
  const Listing = z.looseObject({ nextCursor: z.string().nullish() })
  const listing = await client.request({ method: `${kind}/list`, params: cursor ? { cursor } : {} }, Listing, options)
  const items = z.array(z.record(z.string(), z.unknown())).safeParse(listing[asSent] ?? listing[kind]).data
  if (!items) throw new HostError('upstream_drift', `Its answer to ${kind}/list holds no list of ${kind}.`)
  const next_cursor = listing.nextCursor || null
  if (next_cursor && !advance(cursors, cursor, next_cursor)) {
    throw new HostError('upstream_error', `Its list of ${kind} repeats a cursor, and so would never end.`)
  }
  return { items, next_cursor }
}

/** False if `to` leads back. A caller may read an earlier page again, or begin in the middle. */
function advance(cursors: Cursors, from: string | undefined, to: string): boolean {
  cursors.splice(Math.max(0, cursors.lastIndexOf(from)), Infinity, from)
  if (cursors.includes(to)) return false
  cursors.push(to)
  cursors.splice(0, cursors.length - limits.pages)
  return true
}

export async function listAllTools(client: Client, options: RequestOptions): Promise<Item[]> {
  const pages: Item[][] = []
  const cursors: Cursors = []
  let cursor: string | undefined
  for (let chars = 0; pages.length < limits.pages && chars < limits.chars; ) {
    const { items, next_cursor } = await listPage(client, { kind: 'tools', cursor, cursors }, options)
    pages.push(items)
    if (!next_cursor) return pages.flat()
    cursor = next_cursor
    chars += JSON.stringify(items).length
  }
  throw new HostError('too_large', `Its list of tools had not ended after ${pages.length} pages.`)
}
