import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { parseJson, stringifyJson } from '#lib/json'
import type { Track } from '#sdk'
import type { Connector } from './kit/connector.ts'
import type { Exchange } from './kit/retrieval.ts'
import type { Options } from './options.ts'
import type { SearchResult } from './results.ts'

interface Entry {
  /** A manifest that has changed since would read the responses in another way. */
  connector: Connector
  /** As bytes, so that its size is known and no caller can change another's. */
  result: Buffer
  exchanges: Exchange[]
}

/** Recent results, with the raw responses behind them. */
export class ResultCache {
  readonly #entries: LRUCache<string, Entry> | undefined

  constructor({ cacheSeconds, cacheBytes }: Options) {
    if (cacheSeconds === 0) return
    const ttl = Math.ceil(cacheSeconds * 1000)
    this.#entries = new LRUCache({ ttl, maxSize: cacheBytes, sizeCalculation: sizeOf })
  }

  /** The responses go on the caller's tape, since it may be another session that received them. */
  get<Result extends SearchResult>(
    connector: Connector,
    question: unknown,
    track: Track | undefined,
  ): Result | undefined {
    const found = this.#entries?.get(keyOf(question))
    const entry = found?.connector === connector ? found : undefined
    for (const { digest, status, contentType, bytes } of entry?.exchanges ?? []) {
      const body = track?.response({ url: digest.url, status, content_type: contentType })
      body?.write(bytes)
      body?.end()
    }
    return entry && { ...(parseJson(entry.result.toString()) as Result), cached: true }
  }

  set(connector: Connector, question: unknown, result: SearchResult, exchanges: Exchange[]): void {
    this.#entries?.set(keyOf(question), { connector, result: Buffer.from(stringifyJson(result)), exchanges })
  }
}

function sizeOf({ result, exchanges }: Entry): number {
  return exchanges.reduce((sum, { bytes }) => sum + bytes.length, result.length)
}

function keyOf(question: unknown): string {
  return hash('sha256', JSON.stringify(question))
}
