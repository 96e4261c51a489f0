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

async function fuzz(method: (typeof methods)[number]) {
  const { name, effect } = method
  const count = (entries: string[]) => entries.filter((each) => each === name).length
  for (const entries of Object.values(handlers)) entries.length = 0
  // A method that may start a process gets fewer of its inputs.
  const enough = Math.ceil(numRuns / (effect === 'execute' ? 64 : 8))
  const inputs = new Set(fc.sample(inputsFor(method, exchanges, lab.url)).map((input) => JSON.stringify(input)))
  const faults = new Map<string, string>()
  let isAnswered = false

  for (const [index, input] of [...inputs].entries()) {
    if (count(handlers.handled) >= enough) break
    // That fetches every package of the kernel's Python.
    if (input.includes('"with_packages":true')) continue
    const call = index % 8 === 7 && input.startsWith('{') ? fromCell : directly
    const { code, message } = await unlessHung(call(name, input))
    // Later calls would queue behind a cell that never ends.
    if (code === 'hung') await session.call('kernel.restart')
    if (code === 'ok') isAnswered = true
    else if (code === 'internal' || !(code in errorStatus) || !message) faults.set(`${code}: ${message}`, input)
    for (const { stack } of handlers.uncoded.splice(0)) faults.set(stack, input)
  }
  const [isHandled, isGuarded] = [handlers.handled, handlers.guarded].map((entries) => count(entries) > 0)
  return { name, faults: [...faults], isAnswered, isHandled, isReached: isHandled || isGuarded }
}

/** Each method is fuzzed once, by whichever test asks first. */
const results = new Map<string, Awaited<ReturnType<typeof fuzz>>>()

async function resultsOf(wanted: typeof methods) {
  for (const method of wanted) if (!results.has(method.name)) results.set(method.name, await fuzz(method))
  return wanted.map(({ name }) => results.get(name))
}

const msPerInput = 300
const [forOne, forAll] = [1, 5].map((factor) => ({ timeout: factor * numRuns * msPerInput }))

test.for(methods)('$name gives a result or a coded error', forOne, async (method) => {
  const [{ faults, isReached }] = await resultsOf([method])
  expect(faults.map((fault) => fault.map((text) => clip(text, 500)))).toEqual([])
  expect(isReached, 'No input got as far as the plugin.').toBe(true)
})

test.for([
  ['isHandled', 0.95],
  ['isAnswered', 0.75],
])('the inputs are good enough: %s holds for over %s of the methods', forAll, async ([key, share]) => {
  const missed = (await resultsOf(methods)).flatMap((result) => (result[key] ? [] : result.name))
  const remedy = `Let furnish() make what these need: ${missed.join(', ')}`
  expect(1 - missed.length / methods.length, remedy).toBeGreaterThan(share)
})

test('the host is none the worse for them', forAll, async () => {
  await resultsOf(methods)
  expect(Object.keys(Object.prototype)).toEqual([])
  expect(readdirSync(folder)).toEqual(['lab'])
  expect(readdirSync(lab.folder).join(' ')).toMatch(/^bin (cache )?data home remote workspace$/)
  expect(lab.logs.filter((line) => /error|failed/i.test(line))).toEqual([])
  expect(await fromCell('todo_read', '{}')).toEqual({ code: 'ok' })
})
