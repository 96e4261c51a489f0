import type { SessionHandle } from 'labhost'
import { expect, test } from 'vitest'
import { eventually, printed } from '../support/host.ts'
import { userOnSmallDisk } from '../support/small-disk.ts'

const diskIsFull = { code: 'unavailable', message: expect.stringMatching(/disk is full.*labhost gc/) }

/** It takes any space that comes free, as fast as it can. */
const fillForEver = `import os
hog = os.open("hog", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
block = bytes(65536)
while True:
    try: os.write(hog, block)
    except OSError: pass`

/** The store's log has some room of its own, which this uses up. */
async function firstRefusal(session: SessionHandle) {
  for (let count = 0; count < 2000; count++) {
    const refusal = await session.call('todo_read').then(
      () => undefined,
      (error) => error,
    )
    if (refusal) return refusal
  }
}

const start = async (session: SessionHandle, code: string) =>
  (await session.call('kernel.execute', { code, wait: 0 })).cell_id

test('a cell that keeps the disk full can be stopped, and space freed, time after time', async () => {
  const user = await userOnSmallDisk()
  const { client, url } = await user.serve()
  const health = async () => (await fetch(`${url}/healthz`)).json()
  const bystander = await client.openSession()
  await bystander.call('kernel.execute', { code: 'kept = 1' })

  for (const stop of ['kernel.interrupt', 'kernel.restart', 'kernel.interrupt']) {
    const [filler, idle] = [await client.openSession(), await client.openSession()]
    const cell = await start(filler, fillForEver)
    await eventually(() => expect(user.free()).toBe(0))
    expect(await health()).toEqual({ error: diskIsFull })
    expect(await firstRefusal(bystander)).toMatchObject(diskIsFull)
    await expect(bystander.call('kernel.execute', { code: 'kept = 2' })).rejects.toMatchObject(diskIsFull)

    await client.deleteSession(idle.id)
    const stopped = await filler.call(stop)
    expect(stopped).toMatchObject(stop === 'kernel.interrupt' ? { interrupted: cell } : { generation: 2 })
    await client.deleteSession(filler.id)
    expect(await health()).toEqual({ ok: true })
  }
  expect(printed(await bystander.call('kernel.execute', { code: 'print(kept)' }))).toBe('1\n')
  expect((await user.audit('kernel.[ir]*t')).map(({ status }) => status)).toEqual(['ok', 'ok', 'ok'])
})

test('the audit row of an interrupt on a full disk outlasts a crash', async () => {
  const user = await userOnSmallDisk()
  const { client, child, ended } = await user.serve()
  const session = await client.openSession()
  await start(session, fillForEver)
  await eventually(() => expect(user.free()).toBe(0))
  await firstRefusal(session)
  await session.call('kernel.interrupt')
  child.kill('SIGKILL')
  await ended
  expect(await user.audit('kernel.interrupt')).toMatchObject([{ status: 'ok' }])
})

test.each([
  ['no host runs', false],
  ["a host's cell takes all that comes free", true],
])('new commands diagnose a full disk and free space while %s', async (_, isServing) => {
  const user = await userOnSmallDisk({ retention: { sessionDays: 1e-9 } })
  const ids = []
  for (const name of ['a', 'b']) ids.push((await user.labhost(['sessions', 'new', name])).stdout.trim())
  if (isServing) {
    const session = await (await user.serve()).client.openSession()
    await start(session, fillForEver)
    await eventually(() => expect(user.free()).toBe(0))
    await firstRefusal(session)
  } else user.fill()

  const doctor = await user.labhost(['doctor', '--json'])
  expect(doctor.json().findings).toContainEqual({ status: 'problem', subject: 'store', message: diskIsFull.message })
  expect(await user.labhost(['sessions', 'delete', ids[0]])).toMatchObject({ status: 0 })
  const gc = await user.labhost(['gc', '--json'])
  expect(gc, gc.stderr).toMatchObject({ status: 0 })
  expect(gc.json().sessions).toContainEqual(expect.objectContaining({ id: ids[1], status: 'deleted' }))
  expect((await user.labhost(['sessions'])).stdout).not.toMatch(new RegExp(ids.join('|')))
})

test('deleting a session makes room when it is the store that fills the disk', async () => {
  const user = await userOnSmallDisk()
  const { client } = await user.serve()
  const session = await client.openSession()
  const printUntilFull = async () => {
    for (let count = 0; count < 100; count++) await session.call('kernel.execute', { code: 'print("x" * 500_000)' })
  }
  await expect(printUntilFull()).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('disk is full'),
  })
  await client.deleteSession(session.id)
  expect(user.free()).toBeGreaterThan(15e6)
  expect(await (await client.openSession()).call('kernel.execute', { code: '1' })).toMatchObject({ status: 'ok' })
})

async function endCellOnFullDisk(outputChars: number) {
  const user = await userOnSmallDisk()
  const server = await user.serve()
  const session = await server.client.openSession()
  const code = `import os, time
while os.statvfs(".").f_bavail: time.sleep(0.02)
answer = 42
display({"text/html": "x" * ${outputChars}}, raw=True)`
  await session.call('kernel.execute', { code: '1' })
  const cell_id = await start(session, code)
  const ending = session.call('kernel.result', { cell_id }).catch((error) => error)
  // A call that arrives once the disk is known to be full is refused, and never waits for the cell.
  await session.call('kernel.status')
  user.fill()
  expect(await ending).toMatchObject({ message: expect.stringContaining('ended as "ok"') })
  return { user, server, session, cell_id }
}

test('a cell that ends while the disk is full gets its status once there is room', async () => {
  const { user, session, cell_id } = await endCellOnFullDisk(2e6)
  user.makeRoom()
  expect(await session.call('kernel.result', { cell_id })).toMatchObject({ status: 'ok', outputs: [expect.anything()] })
  await session.call('session_export', { format: 'ipynb', path: 'all.ipynb' })
  const { outputs } = await session.call('kernel.execute', { code: 'print("answer = 42" in open("all.ipynb").read())' })
  expect(outputs).toMatchObject([{ text: 'True\n' }])
})

test('one that is too large for the reserve is lost if its host stops before that', async () => {
  const { user, server, session, cell_id } = await endCellOnFullDisk(7.5e6)
  server.child.kill()
  expect(await server.ended).toMatchObject({ status: 0 })
  user.makeRoom()
  const after = await user.labhost(['call', 'kernel.result', JSON.stringify({ cell_id }), '--session', session.id])
  expect(after.json().result.status).toBe('lost')
})
