import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { loopbackServer } from '../../../test/support/loopback.ts'
import { Options } from '../options.ts'
import { Listeners } from './listeners.ts'
import { noRouteIn } from './notices.ts'
import { kernelReach } from './reach.ts'

/** The proxy as it is on macOS, in front of a handler that permits `allowed.test` alone. */
async function proxy() {
  const site = await loopbackServer()
  const asked: string[] = []
  const route = async (url) => ({
    socket: connect(site.port, '127.0.0.1'),
    target: new URL(url).pathname,
    headers: { host: new URL(url).host },
  })
  const listeners = new Listeners({
    ownServer: async () => undefined,
    originOf: (authority) => new URL(`https://${authority}`).origin,
    async attempt({ origin, open }) {
      asked.push(origin)
      return origin === 'http://allowed.test' ? open({ route }) : { code: 'denied', message: 'No.\r\nX-Planted: 1' }
    },
  })
  onTestFinished(() => listeners.close())
  const { port, env } = await listeners.openOnSharedLoopback()
  const { username, password } = new URL(env.https_proxy)
  const login = `Proxy-Authorization: Basic ${btoa(`${username}:${password}`)}\r\n`
  const request = (line: string, headers = login) => `${line} HTTP/1.1\r\n${headers}\r\n`
  function send(bytes: string) {
    const socket = connect(port, '127.0.0.1')
    socket.write(bytes)
    return text(socket).catch(({ code }) => code)
  }
  return { site, asked, login, request, send }
}

test('on a loopback that others share, the proxy takes only those who have its login', async () => {
  const { site, asked, login, request, send } = await proxy()
  expect(await send(request('GET http://allowed.test/', ''))).toMatch(/^HTTP\/1.1 407/)
  expect(asked).toEqual([])
  expect(await send(request('GET http://allowed.test/a', `${login}Host: other.test\r\n`))).toMatch(/ 200 .*hello$/s)
  expect(site.requests.map(({ headers }) => headers)).toEqual([{ host: 'allowed.test', connection: 'close' }])
})

test('a second request does not ride along with a permitted one', async () => {
  const { site, request, send } = await proxy()
  await send(request('GET http://allowed.test/first') + request('GET http://other.test/second'))
  await send(request('GET http://allowed.test/last'))
  expect(site.requests.map(({ url }) => url).filter((url) => url !== '/first')).toEqual(['/last'])
})

test.each([
  ['GET /', 400],
  ['GET file:///etc/passwd', 400],
  ['CONNECT [:', 400],
  ['CONNECT other.test:443', 403],
])('%s gets %i, with a reason that stays on its line', async (line, status) => {
  const { request, send } = await proxy()
  const [head] = (await send(request(line))).split('\r\n\r\n')
  expect(head).toMatch(`HTTP/1.1 ${status} `)
  expect(head).not.toMatch(/^X-Planted/m)
})

test('the indexes that variables name are open, and in allowlist mode only those of pip', () => {
  const env = { PIP_INDEX_URL: 'http://10.0.0.5/simple', CONDA_CHANNELS: 'conda-forge,https://conda.lab/main' }
  const reach = (mode) =>
    kernelReach(Options.parse({ packageOrigins: [] }), { env, egress: { mode }, dataDir: '/data', mounts: [] })
  expect(reach('ask').origins).toEqual(expect.arrayContaining(['http://10.0.0.5', 'https://conda.lab']))
  expect(reach('allowlist')).toEqual({ origins: ['http://10.0.0.5'], domains: [] })
})

test.each([
  ["curl: (7) Failed to connect to 127.0.0.1 port 8000 after 0 ms: Couldn't connect to server", /8000.*origins/],
  ['Connecting to localhost (localhost)|127.0.0.1|:8000... failed: Connection refused.', /8000.*origins/],
  ['connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused', /5432.*machineNetwork/],
  ["Cannot connect to host 127.0.0.1:8000 ssl:default [Connect call failed ('127.0.0.1', 8000)]", /8000.*origins/],
  ['ssh: Could not resolve hostname login.test: Temporary failure in name resolution', /machineNetwork/],
  ['Serving on http://127.0.0.1:8000', /^$/],
])('a program that prints "%s" gets the notice %s', (printed, notice) => {
  expect(noRouteIn(printed)?.message ?? '').toMatch(notice)
})
