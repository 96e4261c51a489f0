import type { IncomingMessage, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { finished, Writable } from 'node:stream'
import { Client, FTPError, type FTPResponse } from 'basic-ftp'
import { type Egress, HostError } from '#sdk'
import { reset } from './sockets.ts'

const silenceMs = 120_000

/**
 * Answers a request for an `ftp://` address, which programs send to their proxy as HTTP.
 * It returns once the file has been found, and the transfer goes on.
 */
export async function fetchByFtp(
  url: URL,
  request: IncomingMessage,
  response: ServerResponse,
  egress: Egress,
): Promise<void> {
  if (request.method !== 'GET' && request.method !== 'HEAD')
    throw new HostError('invalid_input', 'Over FTP, a cell can only download.')
  const ftp = new Client(silenceMs)
  const control = await egress.tunnel(url.origin)
  finished(request.socket, () => ftp.close())
  ftp.ftp.socket = control
  ftp.prepareTransfer = async () => {
    const reply = await enterPassiveMode(ftp)
    // The reply may name any address at all, so only its port is used.
    ftp.ftp.dataSocket = await egress.tunnel(url.origin, { beside: control, port: portIn(reply) })
    return reply
  }
  await greeting(ftp)
  await ftp.login(...loginOf(url, request))
  await ftp.useDefaultSettings()

  const path = decodeURIComponent(url.pathname.slice(1).replace(/;type=\w$/i, ''))
  const size = path && !path.endsWith('/') ? await ftp.size(path).catch(unlessRefused) : undefined
  const isFolder = size === undefined && (!path || (await ftp.cd(path).catch(unlessRefused)) !== undefined)
  response.setHeader('connection', 'close')
  if (isFolder) return void response.setHeader('content-type', 'text/plain').end(await listing(ftp))

  const [, from] = /^bytes=(\d+)-$/.exec(request.headers.range ?? '') ?? []
  const start = size && Number(from) < size ? Number(from) : 0
  if (size !== undefined) response.setHeader('content-length', size - start)
  if (start > 0) response.writeHead(206, { 'content-range': `bytes ${start}-${Number(size) - 1}/${size}` })
  if (request.method === 'HEAD') response.writeHead(size === undefined ? 404 : response.statusCode).end()
  else send(ftp, path, start, response, request.socket)
}

/** The response ends only when the server has confirmed the transfer, since a cut one also just closes. */
function send(ftp: Client, path: string, start: number, response: ServerResponse, client: Socket): void {
  const body = new Writable({ write: (chunk, _, done) => void response.write(chunk, () => done()) })
  const flushed = new Promise((resolve) => body.on('close', resolve))
  Promise.all([ftp.downloadTo(body, path, start), flushed]).then(
    () => response.end(),
    (error) => {
      if (response.headersSent || !(error instanceof FTPError)) return reset(client)
      response.removeHeader('content-length')
      response.writeHead(error.code === 550 ? 404 : 502).end(error.message)
    },
  )
}

function greeting({ ftp }: Client): Promise<unknown> {
  return ftp.handle(undefined, (reply, task) => (reply instanceof Error ? task.reject(reply) : task.resolve(reply)))
}

/** curl moves a login from the address to a header. */
function loginOf({ username, password }: URL, { headers }: IncomingMessage): [string?, string?] {
  if (username) return [decodeURIComponent(username), decodeURIComponent(password)]
  const basic = Buffer.from(headers.authorization?.replace(/^basic /i, '') ?? '', 'base64').toString()
  const [, user, word] = /^([^:]+):(.*)$/.exec(basic) ?? []
  return [user, word]
}

async function enterPassiveMode(ftp: Client): Promise<FTPResponse> {
  return (await ftp.send('EPSV').catch(unlessRefused)) ?? ftp.send('PASV')
}

function portIn({ message }: FTPResponse): number {
  const [, port, high, low] = /[|!]{3}(\d{1,5})[|!]|(?:\d{1,3},){4}(\d{1,3}),(\d{1,3})/.exec(message) ?? []
  return port ? Number(port) : Number(high) * 256 + Number(low)
}

/** In the columns of `ls -l`, as FTP servers give it. */
async function listing(ftp: Client): Promise<string> {
  let text = ''
  ftp.availableListCommands = ['LIST']
  ftp.parseList = (raw) => {
    text = raw
    return []
  }
  await ftp.list()
  return text
}

function unlessRefused(error: unknown): undefined {
  if (!(error instanceof FTPError)) throw error
  return undefined
}
