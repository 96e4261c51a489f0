import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { MiB } from '#lib/quantities'
import type { Link } from './link.ts'

const windowBytes = 4 * MiB

/** Carries a connection that a process there has made to the proxy, and gives `accept` its end here. */
export async function carryConnection(link: Link, stream: number, accept: (client: Socket) => void): Promise<void> {
  const [ours, theirs] = await socketPair()
  const fail = (): void => void ours.destroy(new Error('The other end broke.'))
  let unsentBytes = 0
  accept(theirs)
  ours
    .on('error', () => {})
    .on('end', () => link.tell('stream_end', { stream }))
    .on('close', (is_reset) => link.tell('stream_close', { stream, is_reset }))
    .on('data', async (chunk: Buffer) => {
      unsentBytes += chunk.length
      if (unsentBytes > windowBytes) ours.pause()
      await link.exchange('stream_write', { stream }, chunk).catch(fail)
      unsentBytes -= chunk.length
      if (unsentBytes <= windowBytes) ours.resume()
    })
  try {
    for (;;) {
      const { body } = await link.exchange('stream_read', { stream })
      if (body.length === 0) return void ours.end()
      if (!ours.write(body)) await once(ours, 'drain')
    }
  } catch {
    fail()
  }
}

/** Over TCP, since the proxy resets a download that breaks. Whoever else connects meanwhile is dropped. */
async function socketPair(): Promise<[Socket, Socket]> {
  const server = createServer({ allowHalfOpen: true, noDelay: true }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  const ours = connect({ port, host: '127.0.0.1', allowHalfOpen: true, noDelay: true })
  const theirs = new Promise<Socket>((resolve) =>
    server.on('connection', async (socket) => {
      if (ours.connecting) await once(ours, 'connect').catch(() => {})
      if (socket.remotePort === ours.localPort && socket.remoteAddress === ours.localAddress) resolve(socket)
      else socket.destroy()
    }),
  )
  try {
    return [ours, (await Promise.all([theirs, once(ours, 'connect')]))[0]]
  } finally {
    server.close()
  }
}
