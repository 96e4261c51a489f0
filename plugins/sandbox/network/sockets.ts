import type { Socket } from 'node:net'

let linux: typeof import('./linux.ts') | undefined

/** Loaded while a kernel boots, and only where there are namespaces. From then on, downloads use it too. */
export async function systemCalls(): Promise<NonNullable<typeof linux>> {
  linux ??= await import('./linux.ts')
  return linux
}

/** A read this large means that more is waiting. */
const bulkBytes = 32 * 1024
/** So that one download does not hold up the host's other work. */
const movesPerTurn = 8

/** Carries bytes both ways, until either side is done. */
export function join(client: Socket, server: Socket): void {
  endTogether(client, server)
  carry(client, server)
  carry(server, client)
}

/** A connection that breaks resets the other, since a clean end would make half a download look whole. */
export function endTogether(client: Socket, server: Socket): void {
  server.on('error', () => reset(client)).on('close', (hadError) => hadError || client.destroySoon())
  if (client.writable) client.on('close', (hadError) => (hadError ? server.destroy() : server.destroySoon()))
  else server.destroy()
}

export function carry(source: Socket, sink: Socket): void {
  source.pipe(sink, { end: false })
  const end = (): Socket => (linux?.wasReset(source) ? source.destroy(new Error('ECONNRESET')) : sink.end())
  if (source.readableEnded) end()
  else source.once('end', end)
  if ('encrypted' in source || 'encrypted' in sink) return
  const isClear = (): boolean => source.readableLength === 0 && sink.writableLength === 0 && sink.writable
  source.on('data', ({ length }) => {
    let moves = length < bulkBytes ? 0 : movesPerTurn
    while (moves > 0 && isClear() && linux?.moveWaitingBytes(source, sink)) moves--
  })
}

export function reset(socket: Socket): void {
  // Only TCP can be reset, and a cell may have handed over another kind of socket.
  if (socket.remotePort && !socket.destroyed) socket.resetAndDestroy()
  else socket.destroy()
}
