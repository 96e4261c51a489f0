import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { connect, type Socket } from 'node:net'
import type { Server } from './server.ts'
import type { Site } from './site.ts'

/** Runs commands on the hosts' data folder, one after another. */
export async function runCommands(site: Site, commands: string[][]): Promise<void> {
  for (const args of commands) {
    const child = site.start('commands', args)
    child.stdout.resume()
    const [status] = await once(child, 'close')
    site.ledger.counts['commands run beside the hosts']++
    if (status !== 0) site.ledger.fault('explained', `labhost ${args[0]} ended with ${status}.`)
  }
  rmSync(site.backupDir, { recursive: true, force: true })
}

/** Asks for a session's events, and never reads one. */
export async function stallOn(site: Site, server: Server, session: string): Promise<Socket> {
  const { host, port } = new URL(await server.url)
  const socket = connect(Number(port), '127.0.0.1').pause()
  socket.on('error', () => {})
  socket.write(`GET /v1/sessions/${session}/events HTTP/1.1\r\nHost: ${host}\r\n`)
  socket.write(`Authorization: Bearer ${site.token}\r\n\r\n`)
  return socket
}
