import { hash } from 'node:crypto'
import { orElse } from '#lib/or-else'
import { HostError, z } from '#sdk'

/** Upstreams are updated daily, and after that a position no longer points at the same hit. */
const lifetimeMs = 24 * 3600 * 1000

const Position = z.object({
  /** The hits before the upstream page that is asked for next. */
  offset: z.int().nonnegative(),
  token: z.string().optional(),
  /** The hits of that page that were already given out. */
  skip: z.int().nonnegative(),
  /** Some upstreams count only on the first page. */
  total: z.int().optional(),
})
export type Position = z.output<typeof Position>

const Payload = Position.extend({ issuedAt: z.int() })

/** `search` is whatever makes one search differ from another. */
export function writeCursor(search: unknown, position: Position, now: number = Date.now()): string {
  const payload = Buffer.from(JSON.stringify({ ...position, issuedAt: now })).toString('base64url')
  return `${payload}.${checksum(search, payload)}`
}

export function readCursor(search: unknown, cursor: string, now: number = Date.now()): Position {
  const [payload = ''] = cursor.split('.', 1)
  const isOurs = cursor === `${payload}.${checksum(search, payload)}`
  const parsed = isOurs && decode(payload)
  if (!parsed) {
    throw new HostError(
      'invalid_input',
      'That cursor does not belong to this search. Pass next_cursor unchanged, with the same database, query and filters.',
    )
  }
  const { issuedAt, ...position } = parsed
  if (now - issuedAt > lifetimeMs) {
    throw new HostError('invalid_input', 'That cursor is stale: it is over a day old. Start the search again.')
  }
  return position
}

function decode(payload: string): z.output<typeof Payload> | undefined {
  return orElse(() => Payload.parse(JSON.parse(Buffer.from(payload, 'base64url').toString())))
}

/** This catches mistakes. It is no secret, since a forged cursor reaches only public data. */
function checksum(search: unknown, payload: string): string {
  return hash('sha256', JSON.stringify([search, payload])).slice(0, 16)
}
