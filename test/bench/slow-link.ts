// Relays loopback connections to a port, with a delay each way. It prints its own port.

import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

const [port = 0, delayMs = 0] = process.argv.slice(2).map(Number)

function relay(from: Socket, to: Socket): void {
  from.on('data', (chunk) => setTimeout(() => to.write(chunk), delayMs))
  from.on('close', () => setTimeout(() => to.end(), delayMs)).on('error', () => {})
}

const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ port, host: '127.0.0.1', noDelay: true })
  relay(client, upstream)
  relay(upstream, client)
}).listen(0, '127.0.0.1', () => console.log((server.address() as AddressInfo).port))
