import { hash } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import { bundled, data, files, record, science } from 'labhost/plugins'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { replay, saved, statusesOf, tapeOf, unzip } from './support/crates.ts'
import { errorOf, python, sandbox, tempFolder, testHost } from './support/host.ts'
import { loopbackServer } from './support/loopback.ts'
import { runTask, scriptedModel } from './support/model.ts'

async function runAll(host, cells: string[]) {
  for (const code of cells) expect(errorOf(await host.run(code)), code).toBeUndefined()
}

const exportOf = (host) => host.call('session_export', { format: 'crate' })
const save = (name: string, text: string) => `open("${name}", "w").write(${text}); host.save_artifact("${name}")`

/** Knows nothing of the tape. */
function weatherPlugin(url: string) {
  const read = defineMethod({
    name: 'weather.read',
    summary: 'x',
    input: z.strictObject({ city: z.string(), days: z.int().default(1) }),
    output: z.object({ text: z.string() }),
    policy: { effect: 'network', default: 'allow' },
  })
  const both = { ...read, name: 'weather.both' }
  return definePlugin({
    id: 'weather',
    apiVersion: 1,
    methods: { read, both },
    network: () => ({ origins: [url] }),
    activate: () => ({
      async read({ city }, { egress }) {
        const response = await egress.fetch(`${url}/${city}?appid=in-the-query`)
        const text = await response.text()
        return response.ok ? { text } : { error: text }
      },
      async both({ city }, { invoke }) {
        const { text } = await invoke('weather.read', { city })
        await invoke('write_file', { path: 'nested.txt', content: text })
        return { text }
      },
    }),
  })
}

test("another party's method is taped with no work, and replays without its plugin", async () => {
  let count = 0
  const upstream = await loopbackServer(({ url }, response) => {
    response.writeHead(url.includes('Atlantis') ? 404 : 200, { 'set-cookie': 'in-a-header' })
    response.end(`${url.split('?')[0]} ${++count}`)
  })
  const host = await testHost({
    plugins: [files, data, record, weatherPlugin(upstream.url)],
  })
  await runAll(host, [
    `from concurrent.futures import ThreadPoolExecutor
import random, time
def ask(city):
    time.sleep(random.random() / 50)
    return host.weather.read(city)["text"]
seen = list(ThreadPoolExecutor(4).map(ask, "ABCD")) + [ask("A"), ask("A"), host.weather.both("E")["text"]]
for attempt in (lambda: ask("Atlantis"), lambda: host.weather.read(7)):
    try: attempt()
    except HostError as error: seen.append(f"{error.code} {error.message}")
${save('seen.txt', 'repr(seen) + open("nested.txt").read()')}`,
  ])
  const { path, gaps } = await exportOf(host)
  const entries = await unzip(path)
  const tape = tapeOf(entries)
  expect(gaps).toEqual([])
  expect(tape.map(({ method }) => method.slice(8)).join()).toBe('read,read,read,read,read,read,both,read,read')
  expect(tape[6]).toMatchObject({
    responses: [{ url: `${upstream.url}/E`, status: 200, sha256: hash('sha256', '/E 7') }],
    files: [{ path: 'nested.txt' }],
  })
  expect(tape.slice(7).map(({ outcome }) => outcome.error.code)).toEqual(['failed', 'invalid_input'])
  expect(Object.values(entries).map(String)).toContain('/Atlantis 8')
  expect(Object.values(entries).join()).not.toMatch(/in-the-query|in-a-header/)

  const report = await replay(host, path)
  expect(report).toMatchObject({ status: 'identical', notes: [], packages: [] })
  expect(statusesOf(report)).toContain('seen.txt identical')
  expect(count).toBe(8)

  const edited = saved(String(entries['notebook.ipynb']).replace('both(\\"E\\")', 'both(\\"F\\")'), 'edited.ipynb')
  const drifted = await replay(host, path, { notebook: edited })
  expect(drifted).toMatchObject({ status: 'different', cells: [{ recorded: 'ok', replayed: 'error' }] })
  expect(drifted.drift[0].message).toMatch(/both\(\{"city":"F"\}\).*nearest.*both\(\{"city":"E"\}\)/)
  expect(statusesOf(drifted)).toContain('seen.txt missing')
})

test('inputs are kept as they were read, and ids and paths carry over', async () => {
  const mount = tempFolder({ 'reference.txt': 'mounted' })
  const single = saved('a mount that is one file', 'single.txt')
  const workspace = tempFolder({ 'in.txt': 'first', 'unread.txt': 'never opened', 'results/old.txt': '' })
  const host = await testHost({ workspace, mounts: [mount, single] })
  const streaming = await host.run(`a = open("${workspace}/in.txt").read() + open("${mount}/reference.txt").read()`, {
    wait: 0,
  })
  await host.call('kernel.result', { cell_id: streaming.cell_id })
  writeFileSync(join(workspace, 'in.txt'), 'second')
  await runAll(host, [
    'import os; os.mkdir("made")\nopen("results/a.txt", "w").write(a + open("in.txt").read())',
    `a = open("${single}").read()`,
  ])
  const { version_id } = await host.call('save_artifact', { path: 'results/a.txt' })
  await runAll(host, [
    `host.save_artifact("unread.txt")
text = a + open(host.artifact_path("${version_id}")).read() + host.artifact_marker("${version_id}")
${save('made/b.txt', 'text')}
${save('made/b.txt', 'text + host.artifacts(filename="made/b.txt")["artifacts"][0]["version_id"]')}`,
  ])
  for (const file of [join(workspace, 'in.txt'), join(mount, 'reference.txt')]) rmSync(file)

  const { path, gaps } = await host.call('session_export', { with_mounts: true })
  expect(gaps).toEqual([])
  const report = await replay(host, path)
  expect(report.status, JSON.stringify(report)).toBe('identical')
  expect(statusesOf(report).filter((each) => /^(made|results|unread)/.test(each))).toEqual([
    'results/a.txt identical',
    'unread.txt restored',
    'made/b.txt identical',
    'made/b.txt identical',
  ])
})

test('failures, interrupts, restarts and refusals happen again, and a command runs again', async () => {
  const rules = [{ method: 'bash', target: 'rm *', decision: 'deny' }]
  const host = await testHost({ rules, unattendedApproval: 'allow' })
  await host.run('log = ["began"]; 1 / 0')
  expect(await host.run('log.append("waited")\nwhile True: pass', { timeout: 0.3 })).toMatchObject({
    status: 'timeout',
  })
  await runAll(host, [
    `host.bash("echo made > shell.txt")
try: host.bash("rm shell.txt")
except HostError as error: log.append(error.code)
${save('log.txt', 'repr(log) + open("shell.txt").read()')}`,
  ])
  await host.call('kernel.restart')
  await runAll(host, [save('fresh.txt', 'str("log" in globals())')])

  const report = await replay(host, (await exportOf(host)).path)
  expect(report.cells.map(({ replayed }) => replayed)).toEqual(['error', 'timeout', 'ok', 'ok'])
  expect(statusesOf(report)).toEqual(['shell.txt identical', 'log.txt identical', 'fresh.txt identical'])
  expect(report.status).toBe('identical')
})

test('what cannot repeat is reported, with its cause', async () => {
  const host = await testHost({
    workspace: tempFolder({ 'in.txt': 'xx' }),
    options: { record: { overwrittenBytes: 1 } },
  })
  await runAll(host, [
    `import os, time
${save('noise.bin', 'os.urandom(8).hex()')}
${save('figure.svg', 'f"<svg><dc:date>{time.time()}</dc:date></svg>"')}
${save('where.txt', 'os.getcwd()')}`,
    'text = open("in.txt").read(); open("in.txt", "w").write(text + "y")',
  ])
  const { path, gaps } = await exportOf(host)
  expect(gaps).toEqual([expect.stringMatching(/"in.txt" is left out. It changed/)])
  const report = await replay(host, path)
  expect(report).toMatchObject({
    status: 'different',
    artifacts: [/16 bytes.*part at byte/, /embedded dates/, /workspace's path/].map((detail) => ({
      status: 'different',
      detail: expect.stringMatching(detail),
    })),
    cells: [{ replayed: 'ok' }, { replayed: 'error', error: expect.stringContaining('FileNotFoundError') }],
    notes: [expect.stringContaining('"in.txt" is left out')],
  })
})

test("a model's answers and a child agent's work come from the crate", async () => {
  const model = await scriptedModel((asked) => (asked.task.includes('RUN:') ? runTask(asked) : `No. ${Math.random()}`))
  const host = await testHost({ env: model.env })
  const task = `RUN:\nimport os\n${save('child.txt', 'os.urandom(8).hex()')}
host.submit_output(host.artifacts()["artifacts"][0]["version_id"], ["Saved a file"])`
  await runAll(host, [
    `version = host.delegate(${JSON.stringify(task)})["output"]
${save('all.txt', 'host.llm("Well?") + open("child.txt").read() + open(host.artifact_path(version)).read()')}`,
  ])
  const { path } = await exportOf(host)
  const entries = await unzip(path)
  expect(Object.keys(entries).filter((name) => name.startsWith('agents/'))).toHaveLength(1)
  expect(tapeOf(entries).find(({ method }) => method === 'llm').responses).toMatchObject([{ status: 200 }])

  const asked = model.asked.length
  const report = await replay(host, path)
  expect(statusesOf(report), JSON.stringify(report)).toEqual(['child.txt restored', 'all.txt identical'])
  expect(model.asked).toHaveLength(asked)
})

test('no secret enters the tape or the crate, even when another host exports it', async () => {
  const secrets = ['credential-value-1', 'spelt-out-in-code-2', 'token-in-a-url-3', 'the-model-key-0451']
  const echo = await loopbackServer(({ url }, response) => response.end(`You asked for ${url}`))
  const config = {
    workspace: tempFolder({ 'login.txt': secrets[0] }),
    dataDir: tempFolder(),
    egress: { origins: [echo.url] },
    rules: [{ method: 'credentials.set', decision: 'allow' }],
  }
  const model = await scriptedModel(({ headers }) => `Your key is ${headers.authorization}`)
  const host = await testHost({ ...config, env: model.env })
  await runAll(host, [
    `login = open("login.txt").read(); host.web_fetch("${echo.url}/" + login)`,
    'host.credentials.set("LOGIN", login)',
    `API_KEY = "${secrets[1]}"; print(API_KEY); sorted("ab", key=len)
host.web_fetch("${echo.url}/data?access_token=${secrets[2]}"); host.llm("Who am I?")
${save('leak.txt', 'host.credentials.get("LOGIN")')}
${save('spelt.txt', 'API_KEY')}
${save('clean.txt', '"nothing to hide"')}`,
  ])
  await host.close()

  const other = await testHost(config)
  const { path, gaps } = await exportOf(await other.resumeSession(host.session.id))
  const entries = await unzip(path)
  const everything = Object.values(entries).join()
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([])
  expect(Object.values(entries).map(String)).toContain('nothing to hide')
  expect(String(entries['notebook.ipynb'])).toContain('key=len')
  for (const name of ['login', 'leak', 'spelt'])
    expect(gaps).toContainEqual(expect.stringContaining(`"${name}.txt" is left out. It holds a secret`))
  const store = readFileSync(join(config.dataDir, 'labhost.db'), 'latin1')
  expect(store).not.toContain(secrets[0])
})

test("a result from another session's cache still brings its raw response", async () => {
  const fixtures = fixtureReplies(science, new URL('../plugins/science/fixtures', import.meta.url))
  const host = await createMirroredHost(fixtures, { plugins: bundled, options: { science: { cacheSeconds: 60 } } })
  onTestFinished(() => host.close())
  const search = { database: 'uniprot', query: 'EGFR' }
  await host.call('science.search', search)
  const second = await host.openSession()
  const { cached, provenance } = await second.call('science.search', search)
  const { path } = await exportOf(second)
  expect(cached).toBe(true)
  expect(String((await unzip(path)).SHA256SUMS)).toContain(`${provenance.response_sha256}  responses/`)
  expect(await replay(host, path)).toMatchObject({ status: 'nothing_compared', artifacts: [{ status: 'restored' }] })
})

test.for([sandbox ?? 'required', 'off'])(
  'variables come back, in a session and in its replay, with the sandbox %s',
  async (sandbox) => {
    const fixtures = fixtureReplies(science, new URL('../plugins/science/fixtures', import.meta.url))
    const host = await createMirroredHost(fixtures, {
      plugins: bundled,
      sandbox,
      env: { LABHOST_KERNEL_PYTHON: python },
    })
    onTestFinished(() => host.close())
    await runAll(host, [
      'found = host.science.search("uniprot", "EGFR")',
      'found["results"].append({"title": "added"})',
    ])
    const mistake = await host.run('found = None')
    await host.call('kernel.restart')
    await runAll(host, [
      `result = host.kernel.restore("found", before="${mistake.cell_id}")`,
      save('titles.txt', 'str([result, [each["title"] for each in found["results"]]])'),
    ])
    expect(readFileSync(join(host.workspace, 'titles.txt'), 'utf8')).toMatch(
      /'restored': \['found'\].*growth factor.*added/,
    )
    expect((await host.call('why', { path: 'titles.txt' })).retrievals).toHaveLength(1)
    const { path } = await exportOf(host)
    expect(tapeOf(await unzip(path)).map(({ method }) => method)).toEqual(['science.search', 'kernel.restart'])
    const report = await replay(host, path)
    expect([report.status, report.notes, report.drift]).toEqual(['identical', [], []])
  },
)

test('an export to a path follows the file rules, and is not for a child agent', async () => {
  const host = await testHost({ plugins: [files, record] })
  expect(await host.call('session_export', { path: 'out/empty.ipynb' })).toMatchObject({ cells: 0, gaps: [] })
  expect(JSON.parse(readFileSync(join(host.workspace, 'out/empty.ipynb'), 'utf8'))).toMatchObject({ cells: [] })
  const crate = await unzip((await exportOf(host)).path)
  expect(tapeOf(crate)).toMatchObject([{ method: 'session_export', files: [] }])
  await expect(host.call('session_export', { path: '../out.ipynb' })).rejects.toMatchObject({ code: 'denied' })
  await expect(host.narrow(host.session, {}).call('session_export')).rejects.toMatchObject({ code: 'denied' })
})
