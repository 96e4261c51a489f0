import { createReadStream } from 'node:fs'
import { join, relative } from 'node:path'
import {
  type Channel,
  type Channels,
  type Confinement,
  type Detachable,
  handoutFolder,
  type KernelProcess,
  type LaunchRequest,
  type RemoteProgram,
} from 'labhost/plugins/kernel/contract'
import type { RemoteAccess } from 'labhost/plugins/sandbox/contract'
import { waitAtMost } from '#lib/abort'
import { isPlainFile } from '#lib/no-follow/file'
import { HostError, workspaceOf, z } from '#sdk'
import type { Allocation } from './allocation.ts'
import { Calls } from './calls.ts'
import type { Context } from './context.ts'
import { treeRules, writeFile } from './disk.ts'
import { openFile } from './handle.ts'
import type { Message } from './link.ts'

const Event = z.discriminatedUnion('event', [
  z.object({
    event: z.literal('frames'),
    channel: z.enum(['shell', 'iopub', 'control']),
    sizes: z.array(z.int().min(0)),
  }),
  z.object({ event: z.literal('call'), call: z.int(), is_repeat: z.boolean() }),
  z.object({ event: z.literal('hung_up'), call: z.int() }),
  z.object({ event: z.literal('held'), path: z.string() }),
  z.object({ event: z.literal('packages'), installed: z.array(z.string()) }),
  z.object({ event: z.literal('exited'), reason: z.string(), log: z.string() }),
])

/** With no connection, the order to end waits in the link. */
const endSeconds = 5

export interface Parts {
  context: Context
  allocation: Allocation
  request: Omit<LaunchRequest, 'argv'>
  access: RemoteAccess
  /** As its keeper knows it. */
  name: string
  key: string
  scratch: string
  /** How many of its messages have been stored. */
  seen: number
  /** What its keeper left of it, for when that has gone. */
  remains(): AsyncIterable<Message>
}

/** A kernel on a target. */
export class RemoteProcess implements KernelProcess {
  readonly channels: Channels
  readonly bootSettings: KernelProcess['bootSettings']
  readonly exited: Promise<string>
  readonly confinement: Confinement | undefined
  readonly detachable: Detachable
  readonly #parts: Parts
  readonly #calls: Calls
  #onFrames: (channel: Channel, frames: Buffer[]) => void = () => {}
  #exit: (reason: string) => void = () => {}
  #seen: number
  #log = ''
  #rules = ''
  #isLive = false
  #isGone = false

  constructor(parts: Parts) {
    const { context, allocation, request, access, name, key, scratch } = parts
    const { session, frame } = request
    const { link } = allocation
    const isRepeatable = (method: string): boolean =>
      context.host
        .methods({ session, frameId: frame.id, surface: 'cell' })
        .some(({ name, effect }) => name === method && (effect === 'read' || effect === 'network'))
    this.#parts = parts
    this.#seen = parts.seen
    this.#calls = new Calls(link, name, request.onBridgeConnection, isRepeatable)
    this.exited = new Promise<string>((resolve) => {
      this.#exit = resolve
    }).finally(() => {
      this.#isGone = true
      access.close()
    })
    this.channels = {
      key,
      connect: (onFrames) => {
        this.#onFrames = onFrames
        return {
          send(channel, given) {
            const frames = given.map((frame) => Buffer.from(frame))
            link.tell('send', { name, channel, sizes: frames.map(({ length }) => length) }, Buffer.concat(frames))
          },
          close: () => {
            this.#onFrames = () => {}
          },
        }
      },
    }
    const network = access.handover && { ...access.handover, path: `${scratch}/network` }
    const sandbox = { network, is_sandboxed: network !== null }
    this.bootSettings = { socket: `${scratch}/host`, workspace: workspaceOf(session), ...sandbox }
    this.confinement = network ? this.#confinement() : undefined
    this.detachable = {
      remember: (memento) => link.tell('remember', { name, memento, seen: this.#seen }),
      replay: () => {
        link.tell('replay', { name })
        this.follow()
      },
      detach: () => {
        this.#calls.detach()
        access.close()
      },
      async openOwnFile(file) {
        const { handle, stats } = await openFile(link, scratch, join(scratch, file))
        if (isPlainFile(stats)) return { handle, size: stats.size }
        await handle.close()
        throw new HostError('not_found', `The kernel has no plain file "${file}".`)
      },
      async handOut(file) {
        const root = `${allocation.folder}/handouts`
        const path = join(root, relative(handoutFolder(session), file))
        const isThere = await link.exchange('look', { root, path }).then(Boolean, () => false)
        if (!isThere) await writeFile(link, { root, path }, createReadStream(file), { mode: 0o400 })
        return path
      },
    }
  }

  /** From now on it hears of its allocation's end, after all that it had said by then. */
  follow(): void {
    if (this.#isLive) return
    this.#isLive = true
    void this.#parts.allocation.ended.then(async (because) => {
      if (this.#isGone) return
      try {
        for await (const message of this.#parts.remains()) this.receive(message)
      } catch {
        // A keeper that was killed outright leaves none.
      }
      this.#exit(because)
    })
  }

  receive({ head, body }: Message): void {
    const { request, name } = this.#parts
    const event = Event.safeParse(head).data
    if (!event || head.of !== name || Number(head.number) <= this.#seen) return
    if (typeof head.number === 'number') this.#seen = head.number
    if (event.event === 'frames') {
      let end = 0
      const frames = event.sizes.map((size) => {
        end += size
        return body.subarray(end - size, end)
      })
      this.#onFrames(event.channel, frames)
    } else if (event.event === 'call') this.#calls.receive(event.call, body, event.is_repeat)
    else if (event.event === 'hung_up') this.#calls.onHungUp(event.call)
    else if (event.event === 'packages') (request.program as RemoteProgram).onPackages?.(event.installed)
    else if (event.event === 'held') {
      const message = `${event.path} appeared while the kernel ran, and other programs would run it, so it was renamed to end in .held. Write it with host.write_file, or rename it back once the kernel has stopped.`
      request.onNotice({ kind: 'file_held', message })
    } else {
      this.#log = event.log
      this.#exit(event.reason)
    }
  }

  log(): string {
    return this.#log
  }

  signal(): void {
    throw new HostError('unavailable', 'A kernel on a target is interrupted by a message, and takes no signal.')
  }

  async end(): Promise<void> {
    this.#parts.allocation.link.tell('kill', { name: this.#parts.name })
    await waitAtMost(this.exited, endSeconds)
    this.#exit('it was ended')
  }

  #confinement(): Confinement {
    const { context, allocation, request, access, name } = this.#parts
    const done = async (): Promise<undefined> => undefined
    return {
      // Its keeper guards the files before each cell, so that no round trip is spent on that.
      beforeWork: async () => {
        const { rules } = treeRules(context, request.session)
        if (JSON.stringify(rules) !== this.#rules) allocation.link.tell('set_rules', { name, rules })
        this.#rules = JSON.stringify(rules)
        return undefined
      },
      afterWork: done,
      beforeEnd: done,
      followMounts: done,
      connectToServer: done,
      onInterrupt: access.onInterrupt,
      afterCell(outputs) {
        access.afterCell(outputs)
        return []
      },
    }
  }
}
