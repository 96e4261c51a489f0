import { setTimeout as sleep } from 'node:timers/promises'
import { type FetchLike, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { quoteBigInts, unquoteBigInts } from '#lib/json'
import { type Egress, HostError, messageOf } from '#sdk'
import { type Channel, FloodGuard, Lines, maxMessageBytes, tooLarge } from './channel.ts'
import type { Endpoint } from './launch.ts'

const farewellMs = 1000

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
        yield* quoted(limited(chunks, isEventStream, flood), isEventStream)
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
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(farewellMs, undefined, { ref: false })])
      await transport.close()
    },
  }
}

/** In an event stream, a message ends at an empty line. Any other body is one message. */
async function* limited(
  chunks: AsyncIterable<Uint8Array>,
  isEventStream: boolean,
  flood: FloodGuard,
): AsyncGenerator<Uint8Array> {
  const lines = new Lines()
  let size = 0
  for await (const chunk of chunks) {
    for (const { length } of isEventStream ? lines.take(chunk) : [chunk]) {
      flood.count(1, length)
      size = isEventStream && length <= 1 ? 0 : size + length
      if (size > maxMessageBytes) throw tooLarge()
    }
    yield chunk
  }
}

/** No string of JSON spans two lines, so each can be quoted by itself. */
async function* quoted(chunks: AsyncIterable<Uint8Array>, isEventStream: boolean): AsyncGenerator<Uint8Array> {
  const lines = new Lines()
  const quote = (line: Buffer): string => {
    const text = `${line}\n`
    return isEventStream && !text.startsWith('data:') ? text : quoteBigInts(text)
  }
  for await (const chunk of chunks) yield Buffer.from([...lines.take(chunk)].map(quote).join(''))
  yield Buffer.from([...lines.take(Buffer.from('\n'))].map(quote).join(''))
}
