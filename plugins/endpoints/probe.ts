import { once } from 'node:events'
import { get } from 'node:http'
import type { Socket } from 'node:net'
import type { Kernels } from 'labhost/plugins/kernel/contract'
import { Countdown } from '#lib/countdown'
import { type Call, messageOf } from '#sdk'
import type { Spec } from './methods.ts'

const limitSeconds = 2

/**
 * `isAllocated` says that the host gave the endpoint's port to this project. Any other address, unless the caller's
 * own kernel has a server there, is for the network rules to judge.
 */
export async function probe(
  call: Call,
  kernels: Kernels,
  spec: Spec,
  isAllocated: boolean,
): Promise<{ ready: boolean; detail: string }> {
  const url = new URL(spec.url + spec.live)
  const port = (['localhost', '127.0.0.1'].includes(url.hostname) && spec.port) || undefined
  const server = port ? await kernels.connectToServer(call, port) : undefined
  const expiry = new AbortController()
  const { signal } = expiry
  const limit = new Countdown(limitSeconds, () => expiry.abort())
  const answered = (status: number, place = ''): Awaited<ReturnType<typeof probe>> => ({
    ready: status >= 200 && status < 300,
    detail: `HTTP ${status}${place}`,
  })
  try {
    if (server && (server.isInOwnKernel || isAllocated)) {
      const place = server.isInOwnKernel ? '' : ', in another kernel. Only the cells of that kernel can reach it.'
      return answered(await statusOver(server.socket, url, signal), place)
    }
    const loopbackPort = isAllocated ? port : undefined
    if (loopbackPort) url.hostname = '127.0.0.1'
    // A redirect is not followed: a login page that answers 200 says nothing of the server behind it.
    const request = { signal, loopbackPort, redirect: 'manual', onWait: () => limit.pause() } as const
    const response = await call.egress.fetch(url, request)
    await response.body?.cancel()
    return answered(response.status)
  } catch (error) {
    const cause = (error instanceof Error && error.cause) || error
    return { ready: false, detail: signal.aborted ? `No answer within ${limitSeconds} s.` : messageOf(cause) }
  } finally {
    limit.cancel()
    server?.socket.destroy()
  }
}

async function statusOver(socket: Socket, url: URL, signal: AbortSignal): Promise<number> {
  // The connection is cut once the status has come, which is then no error.
  const request = get(url, { createConnection: () => socket }).on('error', () => {})
  const [response] = await once(request, 'response', { signal })
  return response.statusCode
}
