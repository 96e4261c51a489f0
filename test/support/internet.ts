import { execFileSync, spawn } from 'node:child_process'
import dns from 'node:dns'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import type { RequestListener } from 'node:http'
import { createServer } from 'node:https'
import { syncBuiltinESMExports } from 'node:module'
import { connect, isIP } from 'node:net'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { tempFolder } from './host.ts'
import { loopbackServer } from './loopback.ts'

/** Clears the variables through which the machine that runs the tests names a proxy. */
const noProxy = Object.fromEntries(
  ['http', 'https', 'ftp', 'no'].flatMap((name) =>
    [`${name}_proxy`, `${name.toUpperCase()}_PROXY`].map((key) => [key, '']),
  ),
)

/** Keeps look-ups from leaving the machine, and returns the names that were tried. Only `local` ones resolve, to loopback. */
export function ownResolver(local: string[] = []) {
  const lookedUp: string[] = []
  const { lookup } = dns
  const spy = vi.spyOn(dns, 'lookup').mockImplementation((name, options, done) => {
    lookedUp.push(name)
    if (isIP(name) || [...local, 'localhost'].includes(name)) lookup(isIP(name) ? name : '127.0.0.1', options, done)
    else process.nextTick(done, Object.assign(new Error(`getaddrinfo ENOTFOUND ${name}`), { code: 'ENOTFOUND' }))
  })
  syncBuiltinESMExports()
  onTestFinished(() => {
    spy.mockRestore()
    syncBuiltinESMExports()
  })
  return lookedUp
}

const namesItself: RequestListener = ({ headers }, response) => void response.end(`from ${headers.host}`)

/**
 * Stands in for every public site: a proxy on loopback that answers for any name itself.
 * A host with `env` uses it. Tunnels go to the loopback port that `ports` gives, and else to the same listener.
 */
export async function internet(listener = namesItself, ports: (port: number) => number | undefined = () => undefined) {
  const reached: string[] = []
  const lookedUp = ownResolver()
  const site = await loopbackServer(listener)
  const proxy = await loopbackServer((request, response) => {
    const { host, pathname, search } = new URL(request.url)
    reached.push(host)
    listener(Object.assign(request, { url: pathname + search }), response)
  })
  proxy.server.on('connect', ({ url }, client) => {
    reached.push(url)
    const server = connect(ports(Number(url.split(':').at(-1))) ?? site.port, '127.0.0.1')
    client.write('HTTP/1.1 200 OK\r\n\r\n')
    client.on('error', () => server.destroy()).pipe(server)
    server.on('error', () => client.destroy()).pipe(client)
    onTestFinished(() => void client.destroy())
  })
  return { reached, lookedUp, env: { ...noProxy, HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url } }
}

/** The same with HTTPS for one name, and the variables that make programs trust it. */
export async function secureInternet(name: string, listener = namesItself) {
  const folder = tempFolder()
  const [key, cert] = [join(tempFolder(), 'key'), join(folder, 'authority.crt')]
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1'.split(' ')
  const subject = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`]
  execFileSync('openssl', [...request, ...subject, '-keyout', key, '-out', cert], { stdio: 'ignore' })
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, listener)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const { reached, env } = await internet(listener, (port) => (port === 443 ? server.address().port : undefined))
  const trusting = { SSL_CERT_FILE: cert, CURL_CA_BUNDLE: cert, REQUESTS_CA_BUNDLE: cert, GIT_SSL_CAINFO: cert }
  return { reached, env: { ...env, ...trusting } }
}

const serveFtp = `
import sys
from pyftpdlib import authorizers, handlers, servers
class Handler(handlers.FTPHandler):
    authorizer = authorizers.DummyAuthorizer()
    exec(sys.argv[2])
Handler.authorizer.add_anonymous(sys.argv[1])
Handler.authorizer.add_user("ada", "p@ss", sys.argv[1] + "/private")
server = servers.FTPServer(("127.0.0.1", 0), Handler)
print(server.address[1], flush=True)
server.serve_forever()`

/** A real FTP server on loopback, and its port. `quirks` is Python for the body of its handler's class. */
export async function ftpServer(files: Record<string, string | Uint8Array>, quirks = '') {
  const folder = tempFolder({ 'private/own.txt': 'own', ...files })
  const server = spawn('/usr/bin/python3', ['-c', serveFtp, folder, quirks], { stdio: ['ignore', 'pipe', 'ignore'] })
  onTestFinished(() => void server.kill())
  const [line] = await Promise.race([once(server.stdout, 'data'), once(server, 'exit')])
  if (server.exitCode !== null) throw new Error('The FTP server did not start. Install python3-pyftpdlib.')
  return Number(String(line))
}
