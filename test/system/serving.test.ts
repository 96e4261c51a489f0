import { once } from 'node:events'
import { readdirSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client } from 'undici'
import { expect, onTestFinished, test, vi } from 'vitest'
import { testUser, tokens } from '../support/cli.ts'
import { eventually, printed, tempFolder } from '../support/host.ts'
import { pidsMatching } from '../support/processes.ts'

// Each test starts a server, and most a kernel and a second command too.
vi.setConfig({ testTimeout: 180_000 })

const untilReleased = 'import os, time\nwhile not os.path.exists("go"): time.sleep(0.02)\n'

async function busyHost(config = '{}') {
  const TMPDIR = tempFolder()
  const user = testUser({ 'config.ts': `export default ${config}` }, { TMPDIR, TSX_DISABLE_CACHE: '1' })
  const host = await user.serve(['--config', 'config.ts'], { LABHOST_LOG_FORMAT: 'json' })
  const session = await host.client.openSession()
  const reply = session.call('kernel.execute', { code: `${untilReleased}print(host.todo_read())` })
  await eventually(async () => expect(await session.call('kernel.status')).toMatchObject({ state: 'busy' }))
  const cell_id = (await session.call('kernel.status')).running_cell
  host.child.kill('SIGTERM')
  await eventually(() => expect(host.output.stderr).toContain('"draining"'))
  return { ...host, user, session, reply, cell_id, TMPDIR }
}

const linesOf = (log: string) =>
  log
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

test('SIGTERM refuses new work, lets a cell and its calls finish, and leaves nothing', async () => {
  const { user, url, client, session, reply, cell_id, ended, TMPDIR } = await busyHost()
  expect((await fetch(`${url}/healthz`)).status).toBe(503)
  await expect(client.openSession()).rejects.toMatchObject({ code: 'unavailable' })
  await expect(session.call('kernel.execute', { code: '1' })).rejects.toMatchObject({ code: 'unavailable' })
  expect(await session.call('kernel.result', { cell_id, wait: 0 })).toMatchObject({ status: 'running' })

  writeFileSync(join(user.dataDir, 'workspaces', session.id, 'go'), '')
  expect(printed(await reply)).toBe("{'todos': []}\n")
  const { status, stderr } = await ended
  const events = linesOf(stderr).flatMap(({ event }) => (event && event !== 'call_failed' ? [event] : []))
  expect([status, events]).toEqual([0, ['started', 'stopping', 'draining', 'stopped']])
  const scratch = readdirSync(TMPDIR).filter((name) => name.startsWith('labhost'))
  expect([pidsMatching(TMPDIR), scratch, readdirSync(join(user.dataDir, 'processes'))]).toEqual([[], [], []])
})

test('work that outlasts the drain is cancelled, and never passes for finished', async () => {
  const { user, session, reply, cell_id, ended } = await busyHost('{ limits: { drainSeconds: 0.5 } }')
  await expect(reply).rejects.toMatchObject({ code: 'unavailable' })
  expect(await ended).toMatchObject({ status: 0, stderr: expect.stringContaining('"drain_timed_out"') })
  const after = await user.labhost(['call', 'kernel.result', JSON.stringify({ cell_id }), '--session', session.id])
  expect(after.json().result.status).toBe('lost')
})

test('a second signal stops the host at once', async () => {
  const { child, reply, ended, TMPDIR } = await busyHost('{ limits: { drainSeconds: 600 } }')
  const asking = setInterval(() => child.kill('SIGTERM'), 150)
  onTestFinished(() => clearInterval(asking))
  await expect(reply).rejects.toMatchObject({ code: 'unavailable' })
  expect((await ended).status).toBe(1)
  await eventually(() => expect(pidsMatching(TMPDIR)).toEqual([]))
})

test('a call that arrives while the host is held up is answered', async () => {
  const { child, client, url } = await testUser().serve()
  const { id } = await client.openSession()
  const connection = new Client(url)
  onTestFinished(() => connection.destroy())
  const headers = { authorization: `Bearer ${tokens.agent}` }
  const call = async () =>
    (await connection.request({ method: 'POST', path: `/v1/sessions/${id}/call/todo_read`, headers })).body.json()
  await call()
  await sleep(300)
  child.kill('SIGSTOP')
  const [reply] = await Promise.all([call(), sleep(7000).then(() => child.kill('SIGCONT'))])
  expect(reply).toEqual({ result: { todos: [] } })
})

test("a JSON log is JSON in every line, a plugin's console and a bad config included, and holds no secret", async () => {
  const secret = 'hunter2-hunter2'
  const config = `import { defineMethod, definePlugin, z } from 'labhost'
    const policy = { effect: 'read', default: 'allow' }
    const crash = defineMethod({ name: 'crash', summary: 'x', input: z.strictObject({}), output: z.null(), policy })
    const activate = ({ secrets }) => ({
      crash() {
        const key = secrets.resolve('secret://KEY')
        console.log('two\\nlines', key)
        throw new TypeError('with ' + key)
      },
    })
    export default {
      log: { format: 'json' },
      secrets: { KEY: { env: 'THE_KEY' } },
      plugins: [definePlugin({ id: 'noisy', apiVersion: 1, methods: { crash }, activate })],
    }`
  const user = testUser({ 'config.ts': config, 'bad.ts': 'export default { prot: 1 }' }, { THE_KEY: secret })
  const { stderr } = await user.labhost(['call', 'crash', '--config', 'config.ts'])
  expect(stderr).not.toContain(secret)
  expect(linesOf(stderr)).toMatchObject([
    { level: 'info', event: 'console', message: expect.stringContaining('two\nlines'), pid: expect.any(Number) },
    { level: 'info', event: 'call_failed', method: 'crash', code: 'failed', time: expect.stringMatching(/Z$/) },
  ])

  const quiet = await user.labhost(['call', 'nothing', '--config', 'config.ts'], { LABHOST_LOG_LEVEL: 'Warn' })
  expect(quiet.stderr).toBe('')
  const refused = await user.labhost(['serve', '--config', 'bad.ts'], { LABHOST_LOG_FORMAT: 'JSON' })
  expect(linesOf(refused.stderr)).toMatchObject([{ level: 'error', message: expect.stringContaining('prot') }])
})

test('event readers that stall cost the host no memory, and miss nothing when they go on', async () => {
  const [readers, events, megabyte] = [8, 40, 2 ** 20]
  const config = `import { defineMethod, definePlugin, z } from 'labhost'
    const policy = { effect: 'read', default: 'allow' }
    const shout = defineMethod({ name: 'shout', summary: 'x', input: z.strictObject({}), output: z.number(), policy })
    const activate = ({ host }) => ({
      async shout(_, { session }) {
        for (let sent = 0; sent < ${events / 2}; sent++) {
          host.emit(session, 'shout', { text: 'la '.repeat(${megabyte} / 3) })
          await new Promise(setImmediate)
        }
        gc()
        await new Promise(setImmediate)
        gc()
        return process.memoryUsage().heapUsed + process.memoryUsage().external
      },
    })
    export default { plugins: [definePlugin({ id: 'loud', apiVersion: 1, methods: { shout }, activate })] }`
  const user = testUser({ 'config.ts': config })
  const { url, client } = await user.serve(['--config', 'config.ts'], { NODE_OPTIONS: '--expose-gc' })
  const session = await client.openSession()
  const { host, port } = new URL(url)
  const sockets = Array.from({ length: readers }, () => connect(Number(port), '127.0.0.1'))
  for (const socket of sockets) {
    onTestFinished(() => void socket.destroy())
    socket.write(`GET /v1/sessions/${session.id}/events HTTP/1.1\r\nHost: ${host}\r\n`)
    socket.write(`Authorization: Bearer ${tokens.agent}\r\n\r\n`)
    await once(socket, 'readable')
  }

  // The first half fills the sockets' buffers. Keeping the second for each reader would take 160 MiB.
  const before = await session.call('shout')
  expect((await session.call('shout')) - before).toBeLessThan(16 * megabyte)

  let text = ''
  sockets[0].on('data', (chunk) => {
    text += chunk.toString().replaceAll('la ', '')
  })
  await eventually(() => expect(text.match(/^event: shout$/gm)).toHaveLength(events))
})
