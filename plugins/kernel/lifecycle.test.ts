import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import bash from 'labhost/plugins/bash'
import { describe, expect, test } from 'vitest'
import { evaluate, eventually, noticeKinds, printed, sharedHost, testHost } from '../../test/support/host.ts'
import { pidsMatching } from '../../test/support/processes.ts'

const untilFile = (name: string) => `import os, time\nwhile not os.path.exists("${name}"): time.sleep(0.02)`

describe('a kernel', () => {
  const kernel = { interruptGraceSeconds: 2, heartbeatSeconds: 0.25, heartbeatMisses: 8 }
  const host = sharedHost({ options: { kernel } })
  const result = (cell_id: string) => host.call('kernel.result', { cell_id })

  test('is not started by a question about it', async () => {
    expect(await host.call('kernel.status')).toMatchObject({ state: 'stopped', generation: null })
  })

  test('runs cells in the order in which they came, keeping variables', async () => {
    const cells = await Promise.all(
      ['order = []', ...[0, 1, 2, 3].map((n) => `order.append(${n})`)].map((code) => host.run(code)),
    )
    expect(cells.map((cell) => cell.execution_count)).toEqual([1, 2, 3, 4, 5])
    expect(await evaluate(host, 'order')).toEqual([0, 1, 2, 3])
  })

  test('runs beside that of another session, and a queued cell can be withdrawn', async () => {
    const blocked = await host.run(untilFile('released'), { wait: 0 })
    const queued = await host.run('order.append("withdrawn")', { wait: 0 })
    expect(queued.status).toBe('queued')
    await host.call('kernel.interrupt', { cell_id: queued.cell_id })

    const other = await host.openSession()
    const cell = await other.call('kernel.execute', { code: 'print("order" in dir())\nopen("released", "w").close()' })
    expect(printed(cell)).toBe('False\n')
    await expect(other.call('kernel.result', { cell_id: blocked.cell_id })).rejects.toMatchObject({ code: 'not_found' })
    expect(await result(blocked.cell_id)).toMatchObject({ status: 'ok' })
    expect(await evaluate(host, 'order')).toEqual([0, 1, 2, 3])
  })

  test('finishes a cell once when its caller leaves', async () => {
    const leaving = new AbortController()
    const code = `order = ["once"]\nopen("began", "w").close()\n${untilFile('left')}\nprint("done")`
    const call = host.call('kernel.execute', { code }, { signal: leaving.signal })
    await eventually(() => expect(existsSync(join(host.workspace, 'began'))).toBe(true))
    leaving.abort()
    await expect(call).rejects.toThrow('cancelled')
    writeFileSync(join(host.workspace, 'left'), '')
    const { cells } = await host.call('kernel.cells', { limit: 1 })
    expect(printed(await result(cells[0].cell_id))).toBe('done\n')
    expect(await evaluate(host, 'order')).toEqual(['once'])
  })

  test('is not restarted while a C call holds the GIL for longer than the heartbeat allows', async () => {
    expect(await host.run('import ctypes\nctypes.PyDLL(None).sleep(4)')).toMatchObject({ status: 'ok', generation: 1 })
  })

  test("passes an interrupt on to a cell's subprocess", async () => {
    const cell = await host.run('import os\nos.system("sleep 600")', { timeout: 0.5 })
    expect(cell).toMatchObject({ status: 'timeout', generation: 1 })
  })

  test.each([
    [
      'is killed mid-cell',
      'print("before", flush=True); time.sleep(0.2); os.kill(os.getpid(), signal.SIGKILL)',
      undefined,
      'memory',
    ],
    ['exits', 'os._exit(3)', undefined, 'status 3'],
    ['stops answering', 'os.kill(os.getpid(), signal.SIGSTOP)', undefined, 'heartbeat'],
    ['ignores an interrupt', 'signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)', 0.5, 'did not stop'],
  ])('is replaced when it %s, and says that variables are lost', async (_, code, timeout, cause) => {
    await host.run('import os, signal, time\nprecious = 1')
    const cell = await host.run(code, { timeout })
    expect(cell.status).toBe('kernel_restarted')
    expect(cell.notices.at(-1).message).toMatch(new RegExp(`variables lost.*${cause}`))

    const next = await host.run('print("precious" in dir())')
    expect(next).toMatchObject({ status: 'ok', generation: cell.generation + 1 })
    expect([printed(next), noticeKinds(next)]).toEqual(['False\n', ['kernel_restarted']])
  })

  test('restarts on request, and lists variables meanwhile', async () => {
    const { generation } = await host.run('x = 1')
    const [status, variables] = await Promise.all([
      host.call('kernel.restart'),
      host.call('kernel.status').then(() => host.call('kernel.vars')),
    ])
    expect(status).toMatchObject({ ready: true, generation: generation + 1 })
    expect(variables.count).toBe(0)
  })

  test('goes with its session, children and all', async () => {
    const marker = randomUUID()
    const session = await host.openSession()
    await session.call('kernel.execute', {
      code: `import subprocess\nsubprocess.Popen(["sh", "-c", "sleep 600; : ${marker}"], start_new_session=True)`,
    })
    await eventually(() => expect(pidsMatching(marker)).toHaveLength(1))
    await host.deleteSession(session.id)
    await eventually(() => expect(pidsMatching(marker)).toEqual([]))
  })
})

test('a kernel outlasts its plugin being idle, and stops only by its own setting', async () => {
  const host = await testHost({ limits: { idleSeconds: 0.05 }, options: { kernel: { idleSeconds: 1.5 } } })
  await host.run('x = 1')
  await new Promise((resolve) => setTimeout(resolve, 200))
  expect(await evaluate(host, 'x')).toBe(1)
  await eventually(async () => expect(await host.call('kernel.status')).toMatchObject({ state: 'stopped' }))
  await eventually(() => expect(host.listPlugins().find(({ id }) => id === 'kernel').active).toBe(false))
  expect((await host.run('1')).notices).toContainEqual({
    kind: 'kernel_restarted',
    message: expect.stringContaining('variables lost'),
  })
})

test("a kernel works over loopback TCP, and with no sandbox keeps the host's variables out", async () => {
  const host = await testHost({
    sandbox: 'off',
    options: { kernel: { transport: 'tcp', passEnv: ['LAB'] } },
    env: { API_KEY: 'hidden', LAB: 'shown' },
  })
  const code =
    'import os, ipykernel\n[ipykernel.get_connection_info(unpack=True)["transport"], os.getenv("API_KEY"), os.getenv("LAB")]'
  expect(await evaluate(host, code)).toEqual(['tcp', null, 'shown'])
})

test('a cell is stored before its id is told, and before any later cell', async () => {
  const host = await testHost()
  await host.run('1')
  const submit = (code: string) => host.call('kernel.execute', { code, wait: 0 })
  // The look at new folders holds a cell back from an idle kernel.
  const addFolders = (name: string) => {
    for (let n = 0; n < 1000; n++) mkdirSync(join(host.workspace, name, `${n}`), { recursive: true })
  }

  addFolders('a')
  const { cell_id } = await submit('2')
  expect(await host.call('kernel.cell', { cell_id })).toMatchObject({ code: '2' })
  await host.call('kernel.result', { cell_id })

  addFolders('b')
  await Promise.all([host.run('3'), host.run('4')])
  expect((await host.call('kernel.cells')).cells.map(({ code }) => code)).toEqual(['4', '3', '2', '1'])
})

test('the cell after one that awaits is run', async () => {
  const host = await testHost()
  await host.run('import asyncio\nawait asyncio.sleep(0.01)')
  expect(printed(await host.run('print(2)'))).toBe('2\n')
})

test('a cell that awaits approval is stored with its number, though its call overtook that', async () => {
  const host = await testHost({ attended: true, plugins: [bash] })
  await host.run(`import threading
kernel = get_ipython().kernel
announce = kernel._publish_execute_input
kernel._publish_execute_input = lambda *given: threading.Timer(0.5, announce, given).start()`)
  const { cell_id } = await host.run('host.bash("true")', { wait: 0 })
  await eventually(async () =>
    expect(await host.call('kernel.cell', { cell_id })).toMatchObject({
      status: 'awaiting_approval',
      execution_count: 2,
    }),
  )
})
