import { type EventSourceMessage, EventSourceParserStream } from 'eventsource-parser/stream'
import { parseJson, stringifyJson } from '#lib/json'
import type { AttachOptions, HostEvent, Notice } from '#sdk'
import { type Failure, HostError, messageOf } from '#sdk/errors'

export interface ClientOptions {
  url: string
  token: string
  /** Node's own `fetch` gives up on a reply after five minutes. Pass another, or poll long cells. */
  fetch?: typeof fetch
}

interface Sending {
  body?: object
  headers?: Record<string, string>
  signal?: AbortSignal
  onNotice?: (notice: Notice) => void
}

const reconnect = { attempts: 20, pauseMs: 500 }

/** Requests to a running host. Each failure is a `HostError`. */
export interface Transport {
  request(method: string, path: string, sending?: Sending): Promise<Response>
  json<Reply>(method: string, path: string, sending?: Sending): Promise<Reply>
  /** One key of the reply, which must be there. */
  field<Value>(key: string, method: string, path: string, sending?: Sending): Promise<Value>
  follow(path: string, after: number, signal?: AbortSignal): AsyncGenerator<HostEvent>
  /** Resolves once the host has answered, and keeps the request open until the signal aborts. */
  hold(path: string, options: AttachOptions): Promise<void>
}

export function createTransport({ url, token, fetch: send = fetch }: ClientOptions): Transport {
  const base = url.replace(/\/+$/, '')

  async function request(method: string, path: string, { body, headers, signal }: Sending = {}): Promise<Response> {
    const response = await send(base + path, {
      method,
      signal,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers },
      body: body && stringifyJson(body),
    }).catch((error: Error) => {
      signal?.throwIfAborted()
      throw new HostError(
        'unavailable',
        `Cannot reach a host at ${base} (${messageOf(error.cause ?? error)}). Is "labhost serve" running?`,
      )
    })
    if (response.ok) return response
    const { error } = await parse<{ error?: Failure }>(response)
    throw error?.code ? new HostError(error.code, error.message) : notAHost(response)
  }

  function notAHost({ status }: Response): HostError {
    return new HostError(
      'unavailable',
      `${base} answered with status ${status}, but not as labhost does. Check the URL.`,
    )
  }

  async function parse<Reply>(response: Response): Promise<Reply> {
    const reply = await response
      .text()
      .then(parseJson)
      .catch(() => null)
    if (typeof reply !== 'object' || reply === null) throw notAHost(response)
    return reply as Reply
  }

  async function field<Value>(key: string, method: string, path: string, sending?: Sending): Promise<Value> {
    const response = await request(method, path, sending)
    const reply = await parse<Record<string, unknown> & { notices?: Notice[] }>(response)
    if (!(key in reply)) throw notAHost(response)
    for (const notice of reply.notices ?? []) sending?.onNotice?.(notice)
    return reply[key] as Value
  }

  /** Picks up after the last event seen whenever the connection drops. */
  async function* follow(path: string, after: number, signal?: AbortSignal): AsyncGenerator<HostEvent> {
    for (let cursor = after, failures = 0; !signal?.aborted; ) {
      try {
        const { body } = await request('GET', path, { headers: { 'last-event-id': String(cursor) }, signal })
        failures = 0
        for await (const message of body ? messagesIn(body) : []) {
          cursor = Number(message.id)
          yield { id: cursor, type: message.event ?? 'message', data: JSON.parse(message.data) }
        }
      } catch (error) {
        if (signal?.aborted) return
        const isRefusal = error instanceof HostError && error.code !== 'unavailable'
        if (isRefusal || ++failures > reconnect.attempts) throw error
      }
      await new Promise((resolve) => setTimeout(resolve, reconnect.pauseMs))
    }
  }

  async function hold(path: string, { signal, onLost }: AttachOptions): Promise<void> {
    const { body } = await request('POST', path, { signal })
    const ended = (): void => void (signal.aborted || onLost?.())
    body?.pipeTo(new WritableStream()).then(ended, ended)
  }

  return {
    request,
    json: async (method, path, sending) => parse(await request(method, path, sending)),
    field,
    follow,
    hold,
  }
}

/** Through a reader, since Safari cannot iterate over a stream. */
async function* messagesIn(body: NonNullable<Response['body']>): AsyncGenerator<EventSourceMessage> {
  const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader()
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value
  } finally {
    await reader.cancel()
  }
}
