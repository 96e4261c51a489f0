import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { deserializeMessage, type JSONRPCMessage, serializeMessage, type Transport } from '@modelcontextprotocol/client'
import { quoteBigInts, unquoteBigInts } from '#lib/json'
import { splitLines } from '#lib/lines'
import { orElse } from '#lib/or-else'
import { Watchdog } from '#lib/process-tree'
import { HostError } from '#sdk'
import { type Channel, floodGuard, maxMessageBytes, refuseTooLarge } from './channel.ts'
import type { Program } from './launch.ts'

const logChars = 2000
/** How long a server gets to end by itself once its stdin is closed. */
const graceMs = 500

/** The SDK's own stdio transport signals only the process that it started, and none if the host is killed. */
export class StdioChannel implements Channel, Transport {
  readonly transport: Transport = this
  onclose?: () => void
  onmessage?: (message: JSONRPCMessage) => void

  readonly #broken = new AbortController()
  readonly broken: AbortSignal = this.#broken.signal
  readonly #child: ChildProcessWithoutNullStreams
  readonly #exited: Promise<unknown>
  readonly #watchdog = new Watchdog({ graceful: true })
  #log = ''
  #closed?: Promise<void>

  constructor({ path, args, cwd, env }: Program) {
    const child = spawn(path, args, { cwd, env, detached: true })
    this.#child = child
    if (child.pid !== undefined) this.#watchdog.watch(child.pid)
    // A write to a server that has gone is reported by its exit.
    child.stdin.on('error', () => {})
    child.stderr.setEncoding('utf8').on('data', (text: string) => this.#keep(text))
    const drained = new Promise((resolve) => child.once('close', resolve))
    this.#exited = once(child, 'exit').then(
      async ([code, signal]) => {
        // Its last words may still be in the pipes, which a descendant may also hold open.
        await Promise.race([drained, sleep(200)])
        this.#break(
          new HostError('upstream_error', signal ? `It died of ${signal}.` : `It exited with status ${code}.`),
        )
      },
      (error) => this.#break(new HostError('unavailable', `Cannot run ${path}: ${error.code}.`)),
    )
  }

  log(): string {
    // A secret that was cut in two would not be recognised, and so not masked.
    return (this.#log.length < logChars ? this.#log : this.#log.replace(/^\S{0,500}/, '…')).trim()
  }

  async start(): Promise<void> {
    const count = floodGuard()
    const receive = (line: string): void => {
      count(1, line)
      const message = messageIn(line)
      if (message) this.onmessage?.(message)
      else this.#keep(`${line}\n`)
    }
    const feed = splitLines(maxMessageBytes, receive, refuseTooLarge)
    this.#child.stdout.on('data', (chunk: Buffer) => {
      try {
        feed(chunk)
      } catch (error) {
        this.#child.stdout.destroy()
        this.#break(error)
      }
    })
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.broken.throwIfAborted()
    this.#child.stdin.write(unquoteBigInts(serializeMessage(message)))
  }

  close(): Promise<void> {
    this.#closed ??= this.#end()
    return this.#closed
  }

  async #end(): Promise<void> {
    const { stdin, stdout, stderr } = this.#child
    stdin.end()
    await Promise.race([this.#exited, sleep(graceMs)])
    const hasExited = this.#child.exitCode !== null || this.#child.signalCode !== null
    await this.#watchdog.cleanUp(hasExited ? 'exited' : undefined)
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy()
    this.onclose?.()
  }

  #keep(text: string): void {
    this.#log = (this.#log + text).slice(-logChars)
  }

  #break(reason: unknown): void {
    this.#broken.abort(reason)
    void this.close()
  }
}

/** A banner may have lines of its own, or lack a line end and run into the first message. */
function messageIn(line: string): JSONRPCMessage | undefined {
  return orElse(() =>
    line.includes('"jsonrpc"') ? deserializeMessage(quoteBigInts(line.slice(line.indexOf('{')))) : undefined,
  )
}
