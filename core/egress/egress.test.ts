import { once } from 'node:events'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { defineMethod, definePlugin, z } from 'labhost'
import { expect, test } from 'vitest'
import { isPrivateHost, isPublicAddress, toDomain } from '#lib/addresses'
import { testHost } from '../../test/support/host.ts'
import { loopbackServer } from '../../test/support/loopback.ts'
import { proxyFor, Transport } from './transport.ts'

const noProxy = { http_proxy: '', HTTP_PROXY: '', https_proxy: '', HTTPS_PROXY: '', no_proxy: '', NO_PROXY: '' }

/** A plugin whose method hands its `call.egress` to the test. */
function sender(id: string, reach: object = {}) {
  const input = z.strictObject({ use: z.any() })
  const it = defineMethod({
    name: id,
    summary: 'Sends.',
    input,
    output: z.unknown(),
    policy: { effect: 'network', default: 'allow' },
    quiet: true,
  })
  return definePlugin({
    id,
    apiVersion: 1,
    methods: { it },
    network: () => reach,
    activate: () => ({ it: ({ use }, { egress }) => use(egress) }),
  })
}
const get = (url: string, request?: object) => ({ use: async (egress) => (await egress.fetch(url, request)).text() })
const check = (url: string) => ({ use: (egress) => egress.check(url) })

test.each([
  ...[
    '127.0.0.1',
    '0.0.0.0',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.1.1',
    '169.254.1.1',
    '100.64.0.1',
    '224.0.0.1',
    '255.255.255.255',
  ],
  ...['::1', '::', 'fe80::1', 'fd00::1', '::ffff:10.0.0.1', '::7f00:1', '64:ff9b::a00:1', '2002:7f00:1::', 'nonsense'],
])('%s is not a public address', (address) => expect(isPublicAddress(address)).toBe(false))

test.each(['193.62.193.80', '2606:4700::1', '::ffff:193.62.193.80', '64:ff9b::c13e:c150'])(
  '%s is a public address',
  (address) => expect(isPublicAddress(address)).toBe(true),
)

test.each(['2130706433', '0x7f.1', '0177.0.0.1', '[::ffff:127.0.0.1]', 'LOCALHOST.', 'a.localhost'])(
  'the host %s is private on its face',
  (host) => expect(isPrivateHost(new URL(`http://${host}/`).hostname)).toBe(true),
)

test.each([
  ['Example.ORG.', 'example.org'],
  [' https://data.example.org:8443/a?b ', 'data.example.org'],
  ['*.example.org', 'example.org'],
  ['org', null],
  ['*', null],
  ['a b.org', null],
])('the domain %j is read as %j', (given, domain) => expect(toDomain(given)).toBe(domain))

test.each([
  [{}, undefined],
  [{ HTTPS_PROXY: 'proxy.test:3128' }, 'http://proxy.test:3128/'],
  [{ https_proxy: 'http://proxy.test', NO_PROXY: 'other.test, .Example.test' }, undefined],
  [{ https_proxy: 'http://proxy.test', NO_PROXY: 'ample.test,example.test:80' }, 'http://proxy.test/'],
  [{ https_proxy: 'http://proxy.test', no_proxy: '*' }, undefined],
])('with %j the proxy is %s', (env, proxy) =>
  expect(proxyFor(new URL('https://www.example.test/'), env)?.href).toBe(proxy),
)

test("a private origin is reached only if the operator configured it, and a plugin's own is for it alone", async () => {
  const [own, shared, other] = await Promise.all([loopbackServer(), loopbackServer(), loopbackServer()])
  const host = await testHost({
    plugins: [sender('owner', { origins: [`${own.url}/path`] }), sender('guest')],
    egress: { origins: [shared.url] },
  })
  expect([await host.call('owner', get(own.url)), await host.call('guest', get(shared.url))]).toEqual([
    'hello',
    'hello',
  ])
  await expect(host.call('guest', get(own.url))).rejects.toMatchObject({
    code: 'denied',
    message: expect.stringContaining('egress.origins'),
  })
  await expect(host.call('owner', get(other.url))).rejects.toMatchObject({ code: 'denied' })
  await expect(host.call('owner', check('file:///a'))).rejects.toMatchObject({ code: 'invalid_input' })
  expect([own.requests.length, other.requests.length]).toEqual([1, 0])
})

test('a name is judged by the address that it resolves to', async () => {
  const { port, requests } = await loopbackServer()
  const transport = new Transport({})
  const trustingTheName = (url) => ({ url: new URL(url), isConfigured: false })
  await expect(transport.fetch(`http://localhost:${port}`, {}, trustingTheName)).rejects.toMatchObject({
    code: 'denied',
  })
  await expect(transport.tunnel(trustingTheName(`https://localhost:${port}`))).rejects.toMatchObject({ code: 'denied' })
  await transport.close()
  expect(requests).toEqual([])
})

test('each redirect is checked, and a key is not sent on to another origin', async () => {
  const [allowed, forbidden] = await Promise.all([loopbackServer(), loopbackServer()])
  const start = await loopbackServer(({ url }, response) => {
    response
      .writeHead(302, { location: { '/allowed': allowed.url, '/forbidden': forbidden.url }[url] ?? '/loop' })
      .end()
  })
  const host = await testHost({ plugins: [sender('send', { origins: [start.url, allowed.url] })] })
  expect(
    await host.call('send', get(`${start.url}/allowed`, { headers: { 'X-Api-Key': 'k', Accept: 'text/plain' } })),
  ).toBe('hello')
  expect(start.requests[0].headers['x-api-key']).toBe('k')
  expect(allowed.requests[0].headers).toMatchObject({
    accept: 'text/plain',
    'user-agent': expect.stringMatching(/^labhost/),
  })
  expect(allowed.requests[0].headers['x-api-key']).toBeUndefined()
  await expect(host.call('send', get(`${start.url}/forbidden`))).rejects.toMatchObject({ code: 'denied' })
  await expect(host.call('send', get(`${start.url}/loop`))).rejects.toThrow('redirected more than')
  expect(forbidden.requests).toEqual([])
})

test("the allowlist holds the operator's domains, the plugins' and the session's own grants, with subdomains", async () => {
  const plugins = [sender('send'), sender('connector', { domains: ['declared.test'] })]
  const host = await testHost({ plugins, egress: { mode: 'allowlist', domains: ['Listed.test'] } })
  const other = await host.openSession()
  await host.call('send', { use: (egress) => egress.grant('granted.test') })
  const passes = (session, name) =>
    session.call('send', check(`https://${name}/`)).then(
      () => true,
      () => false,
    )
  const names = ['a.listed.test', 'declared.test', 'granted.test', 'unlisted.test', 'listed.test.else.test']
  expect(await Promise.all(names.map((name) => passes(host.session, name)))).toEqual([true, true, true, false, false])
  expect(await passes(other, 'granted.test')).toBe(false)
})

test('requests and tunnels go through the proxy that the variables name', async () => {
  const [upstream, proxy] = await Promise.all([loopbackServer(), loopbackServer()])
  const asked: string[] = []
  proxy.server.on('connect', ({ url }, client) => {
    asked.push(url)
    client.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n')
    client.pipe(connect(upstream.port, '127.0.0.1').on('error', () => {})).pipe(client)
  })
  const env = { ...noProxy, HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url }
  const host = await testHost({ plugins: [sender('send', { origins: ['http://lab.test', 'https://lab.test'] })], env })
  expect(await host.call('send', get('http://lab.test/'))).toBe('hello')

  async function use(egress) {
    const socket = await egress.tunnel('https://lab.test')
    socket.write('GET / HTTP/1.0\r\n\r\n')
    return (await Promise.all([text(socket), once(socket, 'end')]))[0]
  }
  expect(await host.call('send', { use })).toMatch(/hello$/)
  expect(asked).toEqual(['lab.test:80', 'lab.test:443'])
})
