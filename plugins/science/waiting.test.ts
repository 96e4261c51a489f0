import { syncBuiltinESMExports } from 'node:module'
import timers from 'node:timers/promises'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { nextApproval } from '../../test/support/host.ts'

const fixtures = fixtureReplies(science, new URL('./fixtures', import.meta.url))

async function hostWith(answer, config) {
  const host = await createMirroredHost(answer, config)
  onTestFinished(() => host.close())
  const search = (more = {}) => host.call('science.search', { database: 'uniprot', query: 'q', ...more })
  return { ...host, search }
}

/** The first long wait moves the clock on, and takes no time. */
function skipLongWait() {
  const [now, sleep] = [Date.now, timers.setTimeout]
  let skipped = 0
  vi.spyOn(Date, 'now').mockImplementation(() => now() + skipped)
  vi.spyOn(timers, 'setTimeout').mockImplementation(async (ms, ...rest) => {
    if (skipped || ms < 30_000) return sleep(ms, ...rest)
    skipped = ms
  })
  syncBuiltinESMExports()
  onTestFinished(() => {
    vi.restoreAllMocks()
    syncBuiltinESMExports()
  })
}

test("UniProt's pause of a minute is waited out, and its rate is kept low", async () => {
  const arrivals = []
  const answer = (request) => {
    arrivals.push(Date.now())
    return Date.now() < arrivals[0] + 60_000 ? { status: 429, headers: { 'retry-after': '60' } } : fixtures(request)
  }
  const host = await hostWith(answer, { options: { science: { requestsPerSecond: {} } } })
  skipLongWait()
  expect([(await host.search()).count, (await host.search()).count]).toEqual([1, 1])
  expect(arrivals).toHaveLength(3)
  expect(arrivals[2] - arrivals[0]).toBeGreaterThanOrEqual(60_500)
})

test("a request's time does not run while a person is asked about its host", async () => {
  const rules = [{ method: 'science.search', decision: 'ask', target: '127.0.0.1' }]
  const host = await hostWith(fixtures, { attended: true, rules })
  const searching = host.search({ timeout: 1 })
  const { id } = await nextApproval(host)
  await timers.setTimeout(1200)
  await host.answerApproval(id, { decision: 'allow' })
  expect((await searching).count).toBe(1)
})
