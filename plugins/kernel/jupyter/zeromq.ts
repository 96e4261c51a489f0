import { randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { writeFile } from 'node:fs/promises'
import { type AddressInfo, createServer } from 'node:net'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { Dealer, Subscriber } from 'zeromq'
import type { Channel, Channels, OpenChannels } from './channels.ts'

const names: Channel[] = ['shell', 'iopub', 'stdin', 'control', 'hb']

// A short receive queue leaves a flood of output in the kernel's memory instead of the host's.
const socketOptions = { linger: 0, reconnectInterval: 5, reconnectMaxInterval: 20, receiveHighWaterMark: 32 }

/** Waiting messages come without a turn of the event loop, which other sessions need, and which frees their memory. */
const bytesPerTurn = 32 * 1024

export async function zeromqChannels(folder: string, transport: 'ipc' | 'tcp'): Promise<Channels & { file: string }> {
  const file = join(folder, 'connection.json')
  const key = randomBytes(32).toString('hex')
  // Over ipc a "port" is only a suffix of the socket's path.
  const [ip, separator] = transport === 'ipc' ? [join(folder, 'k'), '-'] : ['127.0.0.1', ':']
  const numbers = transport === 'ipc' ? [1, 2, 3, 4, 5] : await freePorts(names.length)
  const ports = Object.fromEntries(names.map((channel, index) => [`${channel}_port`, numbers[index]]))
  await writeFile(file, JSON.stringify({ transport, ip, key, signature_scheme: 'hmac-sha256', ...ports }), {
    mode: 0o600,
  })
  const addressOf = (channel: Channel): string => `${transport}://${ip}${separator}${ports[`${channel}_port`]}`
  return { file, key, connect: (...listeners) => connect(addressOf, ...listeners) }
}

function connect(
  addressOf: (channel: Channel) => string,
  ...[onFrames, onBroken]: Parameters<Channels['connect']>
): OpenChannels {
  // The kernel asks for input from the identity that sent it the code.
  const routingId = randomUUID()
  const sockets = {
    shell: new Dealer({ ...socketOptions, routingId }),
    stdin: new Dealer({ ...socketOptions, routingId }),
    control: new Dealer(socketOptions),
    hb: new Dealer(socketOptions),
    iopub: new Subscriber(socketOptions),
  }
  const sending = new Map<Channel, Promise<void>>()
  let isClosed = false
  const fail = (error: unknown): void => void (isClosed || onBroken(error))

  async function receive(channel: Channel): Promise<void> {
    let bytes = 0
    for await (const frames of sockets[channel]) {
      if (!isClosed) onFrames(channel, frames)
      bytes += frames.reduce((sum, frame) => sum + frame.length, 0)
      if (bytes < bytesPerTurn) continue
      bytes = 0
      await nextTurn()
    }
  }

  sockets.iopub.subscribe()
  for (const channel of names) {
    sockets[channel].connect(addressOf(channel))
    receive(channel).catch(fail)
  }
  return {
    send(channel, frames) {
      // A socket takes one send at a time.
      const earlier = sending.get(channel) ?? Promise.resolve()
      sending.set(channel, earlier.then(() => sockets[channel].send(frames)).catch(fail))
    },
    close() {
      isClosed = true
      for (const socket of Object.values(sockets)) socket.close()
    },
  }
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const ports = servers.map((server) => (server.address() as AddressInfo).port)
  await Promise.all(servers.map((server) => once(server.close(), 'close')))
  return ports
}
