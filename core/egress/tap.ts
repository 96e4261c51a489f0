import { TransformStream } from 'node:stream/web'
import type { Response } from 'undici'
import type { Egress, Track } from '#sdk'

/** The same client, whose responses are copied to a call's track as they are read. */
export function tapped(egress: Egress, track: Track): Egress {
  return { ...egress, fetch: async (url, request) => tap(await egress.fetch(url, request), track) }
}

function tap(response: Response, track: Track): Response {
  const { url, status, statusText, headers, body, redirected } = response
  const kept = track.response({ url, status, content_type: headers.get('content-type') })
  // A server can send a status that no Response can be built with.
  if (!body || status > 599) return response
  const copying = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      kept.write(chunk)
      controller.enqueue(chunk)
    },
    flush: () => kept.end(),
  })
  const copy = new (response.constructor as typeof Response)(body.pipeThrough(copying), { status, statusText, headers })
  return Object.defineProperties(copy, { url: { value: url }, redirected: { value: redirected } })
}
