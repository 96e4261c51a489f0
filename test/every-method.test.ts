import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import type { ErrorCode, SessionHandle } from 'labhost'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { clip } from '#lib/wording'
import { errorStatus } from '../sdk/errors.ts'
import { describeMethods } from './support/declarations.ts'
import { fenceIn } from './support/fuzz/fence.ts'
import { watchHandlers } from './support/fuzz/handlers.ts'
import { inputsFor } from './support/fuzz/inputs.ts'
import { printed } from './support/host.ts'
import { type Exchange, furnish } from './support/lab/furnish.ts'
import { type Lab, openLab } from './support/lab/lab.ts'
import { loopbackServer } from './support/loopback.ts'

const methods = await describeMethods()
const { numRuns } = fc.readConfigureGlobal()
const handlers = watchHandlers()
const [handled, answered] = [new Set<string>(), new Set<string>()]
const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
let lab: Lab
let session: SessionHandle
let exchanges: Exchange[]

beforeAll(async () => {
  lab = await openLab(join(folder, 'lab'))
  vi.stubEnv('HOME', join(lab.folder, 'home'))
  fenceIn(lab.url)
  ;({ session, exchanges } = await furnish(lab))
})

afterAll(async () => {
  // Jobs outlive a host.
  for (const { job_id } of await session.call('jobs.list', { status: 'running' }))
    await session.call('jobs.cancel', { job_id })
  await lab.close()
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
})

type Ending = { code: ErrorCode | 'ok' | 'hung'; message?: string }

/** The dispatcher's own deadline is minutes away, and some methods have none. */
const unlessHung = (ending: Promise<Ending>): Promise<Ending> =>
  Promise.race([ending, sleep(30_000, { code: 'hung' }, { ref: false })])

const directly = (method: string, input: string): Promise<Ending> =>
  session.call(method, JSON.parse(input)).then(
    () => ({ code: 'ok' }),
    ({ code, message }) => ({ code, message }),
  )

async function fromCell(method: string, input: string): Promise<Ending> {
  const cell = await session.call('kernel.execute', {
    code: `import host, json
try:
    host.call("${method}", json.loads(bytes.fromhex("${Buffer.from(input).toString('hex')}")))
    print('{"code": "ok"}')
except host.HostError as error:
    print(json.dumps({"code": error.code, "message": error.message}))`,
  })
  // A cell may interrupt itself.
  if (method === 'kernel.interrupt' && cell.status === 'interrupted') return { code: 'ok' }
  return cell.status === 'ok' ? JSON.parse(printed(cell)) : { code: 'internal', message: JSON.stringify(cell) }
}

test('no connection gets past the fence', async () => {
  const other = await loopbackServer()
  await expect(fetch(other.url)).rejects.toMatchObject({ cause: { message: 'The test lets no connection out.' } })
  expect(other.requests).toEqual([])
})

test('an input that makes its schema throw is invalid, and no fault of the host', async () => {
  const input = '{"cell_id": {"length": {"toString": 1}}}'
  expect(await directly('kernel.result', input)).toMatchObject({ code: 'invalid_input' })
})

test.for(methods)('$name gives a result or a coded error', { timeout: numRuns * 300 }, async (method) => {
  const { name } = method
  const count = (entries: string[]) => entries.filter((each) => each === name).length
  for (const entries of Object.values(handlers)) entries.length = 0
  // A method that starts a process gets only the first few of its inputs.
  const due = Date.now() + numRuns
  const hasHadEnough = () =>
    count(handlers.handled) >= numRuns / 8 || (Date.now() > due && (answered.has(name) || count(handlers.handled) > 2))
  const inputs = new Set(fc.sample(inputsFor(method, exchanges, lab.url)).map((input) => JSON.stringify(input)))
  const faults = new Map<string, string>()

  for (const [index, input] of [...inputs].entries()) {
    if (hasHadEnough()) break
    const call = index % 8 === 7 && input.startsWith('{') ? fromCell : directly
    const { code, message } = await unlessHung(call(name, input))
    // Later calls would queue behind a cell that never ends.
    if (code === 'hung') await session.call('kernel.restart')
    if (code === 'ok') answered.add(name)
    else if (code === 'internal' || !(code in errorStatus) || !message) faults.set(`${code}: ${message}`, input)
    for (const { stack } of handlers.uncoded.splice(0)) faults.set(stack, input)
  }

  if (count(handlers.handled) > 0) handled.add(name)
  expect([...faults].map((fault) => fault.map((text) => clip(text, 500)))).toEqual([])
  expect(count([...handlers.guarded, ...handlers.handled]), 'No input got as far as the plugin.').toBeGreaterThan(0)
})

test('the inputs got past nearly every guard, and most methods gave a result', () => {
  const missing = (names: Set<string>) => methods.map(({ name }) => name).filter((name) => !names.has(name))
  const remedy = (names: Set<string>) => `Let furnish() make what these need: ${missing(names).join(', ')}`
  expect(handled.size / methods.length, remedy(handled)).toBeGreaterThan(0.95)
  expect(answered.size / methods.length, remedy(answered)).toBeGreaterThan(0.75)
})

test('the host is none the worse for it', async () => {
  expect(Object.keys(Object.prototype)).toEqual([])
  expect(readdirSync(folder)).toEqual(['lab'])
  expect(readdirSync(lab.folder).join(' ')).toMatch(/^bin (cache )?data home remote workspace$/)
  expect(lab.logs.filter((line) => /error|failed/i.test(line))).toEqual([])
  expect(await fromCell('todo_read', '{}')).toEqual({ code: 'ok' })
})
