import { setTimeout as sleep } from 'node:timers/promises'
import { type FetchLike, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { quoteBigInts, unquoteBigInts } from '#lib/json'
import { type Egress, HostError, messageOf } from '#sdk'
import { type Channel, FloodGuard, Lines, maxMessageBytes, tooLarge } from './channel.ts'
import type { Endpoint } from './launch.ts'

const terminateMs = 1000

export function openHttpChannel({ url, headers }: Endpoint, egress: Egress): Channel {
  egress.check(url)
  const broken = new AbortController()
  const flood = new FloodGuard()

  const fetch: FetchLike = async (address, { method, body, signal, ...init } = {}) => {
    const response = await egress.fetch(address, {
      method,
      headers: Object.fromEntries(new Headers(init.headers)),
      body: typeof body === 'string' ? unquoteBigInts(body) : undefined,
      signal: signal ?? undefined,
      // The SDK follows those that stay within the origin.
      redirect: 'manual',
    })
    const isEventStream = response.headers.get('content-type')?.startsWith('text/event-stream') ?? false

    async function* read(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
      try {
        yield* checked(chunks, isEventStream, flood)
      } catch (error) {
        // The SDK would go on waiting for an answer that cannot come. A dropped GET it rightly opens again.
        if (error instanceof HostError) broken.abort(error)
        else if (method === 'POST' && !signal?.aborted) {
          broken.abort(new HostError('upstream_error', `The connection was lost: ${messageOf(error)}.`))
        }
        throw error
      }
    }
    const { status, statusText } = response
    return new Response(response.body && ReadableStream.from(read(response.body)), {
      status,
      statusText,
      headers: [...response.headers],
    })
  }

  const transport = new StreamableHTTPClientTransport(new URL(url), { fetch, requestInit: { headers } })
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

/** Holds a body to the limits, and quotes its large integers. No string of JSON spans two lines. */
async function* checked(
  chunks: AsyncIterable<Uint8Array>,
  isEventStream: boolean,
  flood: FloodGuard,
): AsyncGenerator<Uint8Array> {
  const lines = new Lines()
  let size = 0
  function check(line: Buffer): string {
    flood.count(isEventStream ? 1 : 0, line.length)
    // In an event stream, a message ends at an empty line. Any other body is one message.
    size = isEventStream && line.length <= 1 ? 0 : size + line.length + 1
    if (size - 1 > maxMessageBytes) throw tooLarge()
    const text = `${line}\n`
    return isEventStream && !text.startsWith('data:') ? text : quoteBigInts(text)
  }
  const take = (chunk: Uint8Array): Buffer => Buffer.from(Array.from(lines.take(chunk), check).join(''))
  for await (const chunk of chunks) yield take(chunk)
  yield take(Buffer.from('\n'))
}
