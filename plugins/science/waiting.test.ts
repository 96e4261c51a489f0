import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { nextApproval } from '../../test/support/host.ts'

// A wait moves the clock on, and takes no time.
vi.mock('node:timers/promises', async (original) => {
  const real = await original()
  const setTimeout = async (ms, ...rest) =>
    vi.isFakeTimers() ? vi.setSystemTime(Date.now() + ms) : real.setTimeout(ms, ...rest)
  return { ...real, setTimeout }
})

const fixtures = fixtureReplies(science, new URL('./fixtures', import.meta.url))

async function hostWith(answer, config) {
  const host = await createMirroredHost(answer, config)
  onTestFinished(() => host.close())
  const search = (more = {}) => host.call('science.search', { database: 'uniprot', query: 'q', ...more })
  return { ...host, search }
}

test("UniProt's pause of a minute is waited out, and its rate is kept low", async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => vi.useRealTimers())
  const began = Date.now()
  const arrivals = []
  const answer = (request) => {
    arrivals.push(Date.now() - began)
    return Date.now() < began + 60_000 ? { status: 429, headers: { 'retry-after': '60' } } : fixtures(request)
  }
  const host = await hostWith(answer, { options: { science: { requestsPerSecond: {} } } })
  expect([(await host.search()).count, (await host.search()).count]).toEqual([1, 1])
  expect(arrivals).toEqual([0, 60_000, 60_550])
})

test("a request's time does not run while a person is asked about its host", async () => {
  const rules = [{ method: 'request_network_access', decision: 'ask', target: '127.0.0.1' }]
  const host = await hostWith(fixtures, { attended: true, rules })
  const searching = host.search({ timeout: 1 })
  const { id } = await nextApproval(host)
  await new Promise((resolve) => setTimeout(resolve, 1200))
  await host.answerApproval(id, { decision: 'allow' })
  expect((await searching).count).toBe(1)
})
