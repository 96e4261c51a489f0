import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'

export interface MirrorRequest {
  method: string
  /** The upstream address that the request stands for: `MIRROR/HOST/PATH` is `https://HOST/PATH`. */
  url: URL
  headers: IncomingHttpHeaders
  body: string
}

export interface MirrorReply {
  status?: number
  headers?: Record<string, string>
  /** Sends no length and no chunks, so that only the connection's closing ends the body. */
  unframed?: boolean
  /** If an iterable throws, the connection is cut. */
  body?: string | Uint8Array | AsyncIterable<string | Uint8Array>
}

export type MirrorAnswer = (request: MirrorRequest) => MirrorReply | undefined | Promise<MirrorReply | undefined>

export interface Mirror {
  /** The value for `LABHOST_SCIENCE_MIRROR`. */
  url: string
  requests: MirrorRequest[]
  close(): Promise<void>
}

/** A loopback HTTP server that stands in for upstream databases. With no reply, it answers 501. */
export async function startMirror(answer: MirrorAnswer): Promise<Mirror> {
  const requests: MirrorRequest[] = []
  const server = createServer(async (incoming, outgoing) => {
    try {
      const { method = 'GET', url, headers } = incoming
      const request = { method, url: new URL(`https:/${url}`), headers, body: await text(incoming) }
      requests.push(request)
      const reply = (await answer(request)) ?? { status: 501, body: `The mirror has no reply for ${request.url}` }
      const { status = 200, body = '' } = reply
      if (reply.unframed) outgoing.useChunkedEncodingByDefault = false
      outgoing.writeHead(status, reply.headers)
      if (typeof body === 'string' || body instanceof Uint8Array) outgoing.end(body)
      else await pipeline(body, outgoing)
    } catch (error) {
      if (!outgoing.headersSent) outgoing.writeHead(500).end(String(error))
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      server.closeAllConnections()
      await once(server.close(), 'close')
    },
  }
}
