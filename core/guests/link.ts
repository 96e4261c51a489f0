// How two host processes talk: lines of JSON on a Unix socket. It lies in the data folder, so it admits
// exactly those who could open the store. A connection carries one request, and closing it cancels that.

import { closeSync, openSync } from 'node:fs'
import type { Socket } from 'node:net'
import { basename, dirname } from 'node:path'
import { parseJson, stringifyJson } from '#lib/json'
import { splitLines } from '#lib/lines'
import { descriptorFolder } from '#lib/no-follow/openat'
import { MiB } from '#lib/quantities'
import type { Caller, Notice, Outcome } from '#sdk'

export type Guest = Pick<Caller, 'surface' | 'principal' | 'clientId' | 'terms'>

export type Request = { session: string } & (
  | { type: 'call'; guest: Guest; method: string; input: unknown; hearsNotices: boolean }
  | { type: 'attach'; surface: string; clientId: string; listens: boolean; isAlone: boolean }
  | { type: 'stay' }
  | { type: 'delete' }
)

export type Reply =
  /** The owner speaks first, so that nothing is sent to one that is paused, and would do it long after. */
  | { type: 'ready' }
  | { type: 'not_mine' }
  | { type: 'notice'; notice: Notice }
  | { type: 'message'; message: object }
  | { type: 'outcome'; outcome: Outcome }

/** Also the most that may wait for a reader that has stalled. */
const maxBytes = 500 * MiB

export class Link<Incoming, Outgoing> {
  readonly #socket: Socket
  readonly #closed = new AbortController()
  onMessage: (message: Incoming) => void = () => {}

  constructor(socket: Socket) {
    this.#socket = socket
    const onLine = (text: string): void => {
      let message: Incoming
      try {
        message = parseJson(text) as Incoming
      } catch {
        return void socket.destroy()
      }
      this.onMessage(message)
    }
    socket
      .on(
        'data',
        splitLines(maxBytes, onLine, () => socket.destroy()),
      )
      // The close follows.
      .on('error', () => {})
      .on('close', () => this.#closed.abort())
  }

  get closed(): AbortSignal {
    return this.#closed.signal
  }

  send(message: Outgoing): void {
    if (this.#socket.writableLength > maxBytes) this.#socket.destroy()
    else if (this.#socket.writable) this.#socket.write(`${stringifyJson(message)}\n`)
  }

  /** What was sent still arrives. */
  close(): void {
    this.#socket.destroySoon()
  }

  /** It no longer keeps this process running. */
  unref(): void {
    this.#socket.unref()
  }
}

/** A socket's path may have only about 100 bytes, so on Linux it goes through its open folder. */
export function withShortPath<Result>(path: string, use: (path: string) => Result): Result {
  if (process.platform !== 'linux' || Buffer.byteLength(path) < 100) return use(path)
  const folder = openSync(dirname(path), 'r')
  try {
    return use(`${descriptorFolder}/${folder}/${basename(path)}`)
  } finally {
    closeSync(folder)
  }
}
