import { setTimeout as sleep } from 'node:timers/promises'
import { type FetchLike, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { quoteBigInts, unquoteBigInts } from '#lib/json'
import { splitLines } from '#lib/lines'
import { type Egress, HostError, messageOf } from '#sdk'
import { type Channel, floodGuard, maxMessageBytes, refuseTooLarge } from './channel.ts'
import type { Endpoint } from './launch.ts'

const terminateMs = 1000

export function openHttpChannel({ url, ...requestInit }: Endpoint, egress: Egress): Channel {
  egress.check(url)
  const broken = new AbortController()
  const count = floodGuard()

  const fetch: FetchLike = async (address, { method, body, signal, headers } = {}) => {
    const response = await egress.fetch(address, {
      method,
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof body === 'string' ? unquoteBigInts(body) : undefined,
      signal: signal ?? undefined,
      // The SDK follows those that stay within the origin.
      redirect: 'manual',
    })
    const isEventStream = response.headers.get('content-type')?.startsWith('text/event-stream') ?? false

    /** Holds a body to the limits, and quotes its large integers. No string of JSON spans two lines. */
    async function* read(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      const lines: string[] = []
      let size = 0
      function receive(line: string): void {
        count(isEventStream ? 1 : 0, line)
        // In an event stream, a message ends at an empty line. Any other body is one message.
        size = isEventStream && line.length <= 1 ? 0 : size + Buffer.byteLength(line) + 1
        if (size - 1 > maxMessageBytes) refuseTooLarge()
        lines.push(isEventStream && !line.startsWith('data:') ? line : quoteBigInts(line), '\n')
      }
      const feed = splitLines(maxMessageBytes, receive, refuseTooLarge)
      function take(chunk: Uint8Array | string): Buffer {
        feed(Buffer.from(chunk))
        return Buffer.from(lines.splice(0).join(''))
      }
      try {
        for await (const chunk of chunks) yield take(chunk)
        yield take('\n')
      } catch (error) {
        // The SDK would go on waiting for an answer that cannot come. A dropped GET it rightly opens again.
        if (error instanceof HostError) broken.abort(error)
        else if (method === 'POST' && !signal?.aborted) {
          broken.abort(new HostError('upstream_error', `The connection was lost: ${messageOf(error)}.`))
        }
        throw error
      }
    }
    const init = { status: response.status, statusText: response.statusText, headers: [...response.headers] }
    return new Response(response.body && ReadableStream.from(read(response.body)), init)
  }

  const transport = new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit })
  return {
    transport,
    broken: broken.signal,
    log: () => '',
    async close() {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(terminateMs, undefined, { ref: false })])
      await transport.close()
    },
  }
}
