import { Countdown } from '#lib/countdown'
import { EndCheck } from '#lib/end-check/end-check'
import { Hasher } from '#lib/hash'
import { type Call, HostError, messageOf } from '#sdk'
import type { Provenance } from './methods.ts'

interface Limits {
  maxBytes: number
  /** What to do about a body that is larger. */
  remedy: string
  stallSeconds: number
}

export interface Retrieval {
  url: string
  contentType: string | null
  /** It throws, and does not merely end, if the body is cut short, stalls or is too large. */
  body: AsyncIterable<Uint8Array>
  /** For when the body has been read. */
  provenance(): Provenance
  /** The same. The caller is given each as a notice too. */
  warnings(): string[]
}

/** Hands `use` a successful response, and closes the connection afterwards. Any other response throws. */
export async function retrieve<Result>(
  url: string,
  { egress, notice }: Call,
  { maxBytes, remedy, stallSeconds }: Limits,
  use: (retrieval: Retrieval) => Promise<Result>,
): Promise<Result> {
  const { host } = new URL(url)
  const connection = new AbortController()
  const tooLarge = new HostError('too_large', `The body from ${host} is over ${maxBytes} bytes. ${remedy}`)

  async function awaitUpstream<Value>(begin: (patience: Countdown) => Promise<Value>): Promise<Value> {
    const patience = new Countdown(stallSeconds, () =>
      connection.abort(new HostError('timeout', `${host} sent nothing for ${stallSeconds} s. Try again later.`)),
    )
    try {
      return await begin(patience)
    } catch (error) {
      if (error instanceof HostError) throw error
      throw new HostError(
        'upstream_error',
        `The request to ${host} failed: ${messageOf((error as Error).cause ?? error)}.`,
      )
    } finally {
      patience.cancel()
    }
  }

  try {
    // With compression on, a server may label a .gz file so that it arrives unpacked.
    const headers = { 'accept-encoding': 'identity' }
    const response = await awaitUpstream((patience) =>
      egress.fetch(url, { headers, signal: connection.signal, onWait: () => patience.pause() }),
    )
    const { status } = response
    const reader = response.body?.getReader()
    if (!reader || ![200, 203].includes(status)) throw refusal(host, status)
    if (Number(response.headers.get('content-length')) > maxBytes) throw tooLarge

    const hasher = new Hasher()
    const body = async function* (): AsyncIterable<Uint8Array> {
      while (true) {
        const { done, value } = await awaitUpstream(() => reader.read())
        if (done) return
        hasher.add(value)
        if (hasher.bytes > maxBytes) throw tooLarge
        yield value
      }
    }
    const contentType = response.headers.get('content-type')
    const end = new EndCheck(response.headers, new URL(response.url).pathname)
    return await use({
      url: response.url,
      contentType,
      body: end.watch(body(), cutShort),
      warnings() {
        for (const warning of end.warnings) notice('web_warning', warning)
        return end.warnings
      },
      provenance: () => ({
        url: response.url,
        requested_url: url,
        status,
        content_type: contentType,
        ...hasher.digest(),
        retrieved_at: Date.now(),
      }),
    })
  } finally {
    connection.abort()
  }
}

function cutShort(): HostError {
  return new HostError('upstream_error', 'The connection closed after only part of the content. Try again.')
}

function refusal(host: string, status: number): HostError {
  const answer = `${host} answered with status ${status}, and no content.`
  if (status === 404 || status === 410) return new HostError('not_found', `${answer} Check the URL.`)
  if (status === 429) return new HostError('rate_limited', `${answer} Wait, then try again.`)
  return new HostError('upstream_error', status >= 500 ? `${answer} Try again later.` : answer)
}
