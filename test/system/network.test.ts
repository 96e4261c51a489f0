import { execFileSync } from 'node:child_process'
import { hash, randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { errorOf, evaluate, eventually, nextApproval, printed, tempFolder, testHost } from '../support/host.ts'
import { ftpServer, internet, ownResolver, secureInternet } from '../support/internet.ts'
import { loopbackServer } from '../support/loopback.ts'
import { packageIndex } from '../support/package-index.ts'

const sandboxed = (options = {}) => testHost({ sandbox: 'required', ...options })
const get = (url: string, more = '') => `__import__("urllib.request").request.urlopen("${url}"${more}).read().decode()`
const shell = (command: string) => `__import__("subprocess").getoutput(${JSON.stringify(command)})`
const told = (cell) => cell.notices.flatMap(({ kind, message }) => (kind === 'network' ? message : [])).join('\n')
const connections = (host) => [...host.audit({ method: 'web_connect' })]

describe('loopback and private addresses', () => {
  test.each(['ask', 'open', 'allowlist'])("in %s mode a cell does not reach the machine's loopback", async (mode) => {
    const { url, port, requests } = await loopbackServer()
    const host = await sandboxed({ egress: { mode } })
    const attempts = [
      get(url),
      `try: __import__("socket").create_connection(("localhost", ${port}))\nexcept OSError: pass`,
      `!curl -sS ${url}`,
      `!curl -s --noproxy "" ${url}`,
      `!curl -s --noproxy "" --proxytunnel ${url}`,
    ]
    for (const code of attempts) expect(told(await host.run(code)), code).toMatch(new RegExp(`${port}.*egress.origins`))
    expect(requests).toEqual([])
  })

  test('an origin that the operator names works from any program, beside servers that a cell starts', async () => {
    const { url, port } = await loopbackServer()
    const host = await sandboxed({ egress: { origins: [url] } })
    const cell = await host.run(`import http.server, threading
open("own.txt", "w").write("own")
own = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=own.serve_forever, daemon=True).start()
__import__("os").environ["OWN"] = f"http://localhost:{own.server_port}/own.txt"
print(${get(url)}, ${shell(`curl -s ${url} $OWN; curl -s --noproxy "" ${url} $OWN`)})`)
    expect([printed(cell), told(cell)]).toEqual(['hello helloownhelloown\n', ''])
    const row = { action_id: cell.cell_id, surface: 'cell', resources: ['127.0.0.1'], status: 'ok' }
    expect(connections(host)).toMatchObject([row, row, row])
    expect(connections(host)[0].args).toContain(port)
  })

  test('a server that a cell starts can be probed as an endpoint, and named in a shell command', async () => {
    const host = await sandboxed({ rules: [{ method: 'bash', decision: 'allow' }] })
    const code = `import http.server, threading
def serve(port):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", port), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port
open("health", "w").write("fine")
given = host.endpoints.register("given")
before = host.endpoints.probe("given")["ready"]
serve(given["port"])
host.endpoints.register("chosen", port=serve(0))
[before, *(host.endpoints.probe(name)["ready"] for name in ["given", "chosen"]), host.bash(f"curl -s {given['url']}/health")["stdout"]]`
    expect(await evaluate(host, code)).toEqual([false, true, true, 'fine'])
    const other = await host.openSession()
    expect(await other.call('endpoints.probe', { name: 'given' })).toMatchObject({
      ready: true,
      detail: expect.stringContaining('in another kernel'),
    })
    expect(await other.call('endpoints.probe', { name: 'chosen' })).toMatchObject({ ready: false })
  })

  test("an origin whose port was free at the kernel's start may be served later, by the host or by a cell", async () => {
    const [outside, inside] = [await loopbackServer(), await loopbackServer()]
    await Promise.all([outside, inside].map(({ server }) => once(server.close(), 'close')))
    const host = await sandboxed({ egress: { origins: [outside.url, inside.url] } })
    await host.run(`import http.server, threading
open("index.html", "w").write("own")
own = http.server.HTTPServer(("127.0.0.1", ${inside.port}), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=own.serve_forever, daemon=True).start()`)
    await once(outside.server.listen(outside.port, '127.0.0.1'), 'listening')
    expect(await evaluate(host, `${get(outside.url)}, ${get(inside.url)}`)).toEqual(['hello', 'own'])
  })

  test('a name that resolves to a private address is refused, and one that does not resolve is explained', async () => {
    const { port, requests } = await loopbackServer()
    ownResolver(['inside.example.test'])
    const host = await sandboxed({ egress: { mode: 'open' } })
    expect(told(await host.run(get(`http://inside.example.test:${port}`)))).toMatch(/inside.*private.*egress.origins/)
    expect(told(await host.run(get('https://misspelt.example.test')))).toMatch(/misspelt.example.test.*ENOTFOUND/)
    expect(requests).toEqual([])
  })

  test('a program that knows no proxy is told of the remedy, which works', async () => {
    const { port } = await loopbackServer()
    const host = await sandboxed({ egress: { machineNetwork: ['databases'] } })
    const raw = (name: string) => `__import__("socket").create_connection(("${name}", ${port})).close()`
    expect(told(await host.run(raw('db.example.test')))).toMatch(/db.example.test.*egress.machineNetwork/)
    expect(told(await host.run('!ssh -F /dev/null login.example.test'))).toContain('egress.machineNetwork')

    const session = await host.openSession({ project: 'databases' })
    expect(await session.call('kernel.execute', { code: raw('127.0.0.1') })).toMatchObject({ status: 'ok' })
    const capabilities = await Promise.all([host, session].map((each) => each.call('capabilities')))
    expect(capabilities.map(({ sandbox }) => sandbox.direct_network)).toEqual([false, true])
  })
})

describe('a domain that is new to the session', () => {
  test('is refused when nobody is there, with no look-up, while well-known ones pass', async () => {
    const { env, reached, lookedUp } = await internet()
    const host = await sandboxed({ env, egress: { domains: ['listed.test'] } })
    const cell = await host.run(get('https://secret-in-name.example.test/'))
    expect(errorOf(cell).evalue).toContain('403')
    expect(told(cell)).toMatch(/secret-in-name.example.test.*egress.domains/)
    expect([reached, lookedUp.filter((name) => name.startsWith('secret'))]).toEqual([[], []])
    expect(connections(host)).toMatchObject([
      { action_id: cell.cell_id, resources: ['secret-in-name.example.test'], error_code: 'denied' },
    ])
    for (const name of ['www.listed.test', 'zenodo.org', 'conda.anaconda.org'])
      expect(await evaluate(host, get(`http://${name}/`))).toBe(`from ${name}`)
    expect(lookedUp).toContain('zenodo.org')
  })

  test("pauses the cell, its deadline and its programs' timeouts, asks once, and goes on from that line", async () => {
    const { env } = await secureInternet('data.example.test')
    const host = await sandboxed({ env, attended: true })
    await host.run('from concurrent.futures import ThreadPoolExecutor\nimport urllib.request')
    const code = `read = lambda url: urllib.request.urlopen(url, timeout=2).read().decode()
print(*set(ThreadPoolExecutor(8).map(read, ["http://data.example.test", "https://data.example.test"] * 4)))`
    const running = host.run(code, { timeout: 4 })
    const approval = await nextApproval(host)
    await sleep(5000)
    expect(await host.listApprovals()).toMatchObject([{ target: 'data.example.test' }])
    expect(await host.call('kernel.cell', { cell_id: approval.action_id })).toMatchObject({
      status: 'awaiting_approval',
    })
    await host.answerApproval(approval.id, { decision: 'allow' })
    const cell = await running
    expect([cell.status, printed(cell)]).toEqual(['ok', 'from data.example.test\n'])

    expect(await evaluate(host, get('http://data.example.test'))).toBe('from data.example.test')
    expect((await host.call('web_fetch', { url: 'http://data.example.test' })).content).toBe('from data.example.test')
    const other = await host.openSession()
    await other.call('kernel.execute', { code: get('http://data.example.test'), wait: 0 })
    expect(await nextApproval(host)).toMatchObject({ session_id: other.id })
  })

  test('keeps curl, wget and requests waiting too', async () => {
    const { env } = await secureInternet('data.example.test')
    const host = await sandboxed({ env, attended: true })
    const requests = `/usr/bin/python3 -c "import requests, sys; print(requests.get(sys.argv[1], timeout=2).text, end='')"`
    const commands = ['curl -sS', 'wget -qO- --tries=1 --timeout=2 --ca-certificate=$SSL_CERT_FILE', requests].flatMap(
      (command) => ['http', 'https'].map((scheme) => `${command} ${scheme}://data.example.test &`),
    )
    const running = evaluate(host, shell(`${commands.join(' ')} wait`))
    const { id } = await nextApproval(host)
    await sleep(4000)
    await host.answerApproval(id, { decision: 'allow' })
    expect(await running).toBe('from data.example.test'.repeat(6))
  })

  test('is not asked about again when a program that was refused retries', async () => {
    const { env, reached } = await internet()
    const host = await sandboxed({ env, attended: true })
    const running = host.run('!for _ in 1 2 3; do curl -sf https://data.example.test || echo failed; done')
    const { id } = await nextApproval(host)
    await sleep(600)
    await host.answerApproval(id, { decision: 'deny' })
    const cell = await running
    expect([printed(cell).match(/failed/g)?.length, reached]).toEqual([3, []])
    expect(told(cell)).toMatch(/data.example.test.*denied by the operator/)
  })

  test('is withdrawn when its program gives up, or its cell is interrupted', async () => {
    const host = await sandboxed({ env: (await internet()).env, attended: true })
    const gaveUp = await host.run('!curl -s --max-time 1 https://data.example.test')
    expect(told(gaveUp)).toContain('host.request_network_access("data.example.test")')
    await eventually(async () => expect(await host.listApprovals()).toEqual([]))

    const running = host.run(`from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor() as pool: pool.submit(lambda: ${get('http://data.example.test')}).result()`)
    await nextApproval(host)
    await host.call('kernel.interrupt')
    expect([(await running).status, await host.listApprovals()]).toEqual(['interrupted', []])
  })
})

test("rules, and a child's policy, bind a cell's own code", async () => {
  const { env, reached } = await internet()
  const rules = [
    { method: 'web_*', target: 'evil.test', decision: 'deny' },
    { method: '*', target: '*.worse.test', decision: 'deny' },
  ]
  const host = await sandboxed({ env, rules, egress: { mode: 'open' } })
  for (const url of ['http://evil.test', 'https://EVIL.test.:8443', 'ftp://a.worse.test/file'])
    expect(told(await host.run(get(url))), url).toContain('by the rule')
  const child = host.narrow(host.session, { capabilities: ['kernel.execute'] })
  expect(told(await child.call('kernel.execute', { code: get('http://fine.test') }))).toContain('child agent')
  const offline = host.narrow(host.session, { permissions: { web_fetch: 'deny', web_download: 'deny' } })
  expect(told(await offline.call('kernel.execute', { code: get('http://fine.test') }))).toContain('may not use the web')
  expect(reached).toEqual([])
  expect(await evaluate(host, get('http://fine.test'))).toBe('from fine.test')
})

describe('everyday programs work unchanged', () => {
  test('git over HTTPS', async () => {
    const repository = tempFolder({ README: 'cloned' })
    const git =
      'git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a && git update-server-info'
    execFileSync('sh', ['-c', git], { cwd: repository })
    const { env } = await secureInternet('code.test', ({ url }, response) => {
      try {
        response.end(readFileSync(join(repository, url.split('?')[0])))
      } catch {
        response.writeHead(404).end()
      }
    })
    const host = await sandboxed({ env, egress: { domains: ['code.test'] } })
    expect(await evaluate(host, shell('git clone -q https://code.test/.git copy && cat copy/README'))).toBe('cloned')
  })

  test.each(['ask', 'allowlist'])('pip, in %s mode', async (mode) => {
    const env = await packageIndex(['viamagic', 'viamethod'])
    const host = await sandboxed({ env, egress: { mode }, rules: [{ method: 'kernel.install', decision: 'allow' }] })
    expect(printed(await host.run('%pip install viamagic'))).toContain('Successfully installed')
    await host
      .narrow(host.session, { capabilities: ['kernel.install'] })
      .call('kernel.install', { packages: ['viamethod'] })
    expect(await evaluate(host, 'import viamagic, viamethod\nviamagic.answer + viamethod.answer')).toBe(84)
  })

  test('large bodies pass whole in both directions, to a slow reader too, and a broken one fails', async () => {
    const bytes = randomBytes(24 * 2 ** 20)
    const { url } = await loopbackServer(async (request, response) => {
      response.useChunkedEncodingByDefault = false
      if (request.method === 'POST') response.end(hash('sha256', await buffer(request)))
      else if (request.url === '/whole') response.end(bytes)
      else response.write(request.url === '/short' ? 'abc' : bytes, () => request.socket.resetAndDestroy())
    })
    const host = await sandboxed({ egress: { origins: [url] } })
    for (const way of ['', '--noproxy ""', '--noproxy "" --proxytunnel']) {
      const script = `curl() { command curl -s ${way} "$@"; }
curl ${url}/whole | (sleep 0.2; tee copy) | sha256sum | cut -c-64
curl --data-binary @copy ${url}; echo
curl --data-binary @copy -H 'Transfer-Encoding: chunked' ${url}; echo
curl -o /dev/null ${url}/broken || echo failed
curl -o /dev/null ${url}/short || echo failed`
      expect(await evaluate(host, shell(script)), way).toBe(`${`${hash('sha256', bytes)}\n`.repeat(3)}failed\nfailed`)
    }
  })

  test('ftp:// addresses', async () => {
    const genome = randomBytes(3 * 2 ** 20)
    const port = await ftpServer({ 'pub/a genome.gz': genome, 'pub/note.txt': '0123456789' })
    const root = `ftp://127.0.0.1:${port}`
    const host = await sandboxed({ egress: { origins: [root] } })
    const script = `wget -qO- ${root}/pub/a%20genome.gz | sha256sum | cut -c-64
printf abc > part; curl -s -C - -o part ${root}/pub/note.txt; cat part; echo
curl -s ${root}/pub/ | grep -c 'genome\\|note'
curl -s ftp://ada:p%40ss@127.0.0.1:${port}/own.txt`
    expect(await evaluate(host, shell(script))).toBe(`${hash('sha256', genome)}\nabc3456789\n2\nown`)
    expect(await evaluate(host, get(`${root}/pub/note.txt`))).toBe('0123456789')
    expect(errorOf(await host.run(get(`${root}/pub/absent`))).evalue).toContain('404')
  })

  test('an FTP server cannot send the data connection elsewhere, and a transfer that it aborts fails', async () => {
    const quirks = `masquerade_address = "127.0.0.2"
def ftp_EPSV(self, line): self.respond("500 No.")
def ftp_SIZE(self, path): self.respond("500 No.")
def respond(self, line, *rest, **named):
    if line.startswith("226") and self.username == "ada": line = "426 Aborted."
    handlers.FTPHandler.respond(self, line, *rest, **named)`
    const port = await ftpServer({ 'note.txt': 'whole' }, quirks)
    const direct = await sandboxed({ egress: { origins: [`ftp://127.0.0.1:${port}`] } })
    expect(await evaluate(direct, get(`ftp://127.0.0.1:${port}/note.txt`))).toBe('whole')
    expect(
      await evaluate(direct, shell(`curl -sf -o x ftp://ada:p%40ss@127.0.0.1:${port}/own.txt || echo failed`)),
    ).toBe('failed')

    const { env } = await internet(undefined, (asked) => (asked === 21 ? port : asked))
    const proxied = await sandboxed({ env, egress: { domains: ['archive.test'] } })
    expect(await evaluate(proxied, get('ftp://ftp.archive.test/note.txt'))).toBe('whole')
  })
})
