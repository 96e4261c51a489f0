import { setTimeout as sleep } from 'node:timers/promises'
import { defineMethod, definePlugin, z } from 'labhost'
import { expect, test } from 'vitest'
import { nextApproval, testHost } from '../../test/support/host.ts'
import { internet } from '../../test/support/internet.ts'
import files from '../files/index.ts'
import web from './index.ts'

/** A method whose target is not a domain. */
const lookup = definePlugin({
  id: 'lookup',
  apiVersion: 1,
  methods: {
    lookup: defineMethod({
      name: 'lookup',
      summary: 'Fetches.',
      input: z.strictObject({ url: z.string() }),
      output: z.object({ content: z.string() }),
      policy: { effect: 'network', default: 'allow', target: () => 'genes' },
    }),
  },
  activate: () => ({ lookup: async ({ url }, { egress }) => ({ content: await (await egress.fetch(url)).text() }) }),
})

/** Every site names itself, and redirects `/to/NAME` to that one. */
async function online(config = {}) {
  const { env, reached } = await internet(({ url, headers }, response) => {
    if (url.startsWith('/to/')) response.writeHead(302, { location: `http://${url.slice(4)}/` })
    response.end(headers.host)
  })
  const host = await testHost({ plugins: [files, web, lookup], env, ...config })
  const read = async (address: string, method = 'web_fetch', session = host.session) =>
    (await session.call(method, { url: `http://${address}` })).content
  async function answer(answer = {}) {
    const { id, target } = await nextApproval(host)
    await host.answerApproval(id, { decision: 'allow', ...answer })
    return target
  }
  return { host, reached, read, answer }
}

test('a rule that denies a domain holds when another domain redirects to it', async () => {
  const rules = ['web_*', 'lookup'].map((method) => ({ method, target: 'evil.test', decision: 'deny' }))
  const { host, reached, read } = await online({ rules, egress: { mode: 'open' } })
  const denied = { code: 'denied', message: expect.stringMatching(/evil.test.*by the rule/) }
  await expect(read('a.test/to/evil.test')).rejects.toMatchObject(denied)
  await expect(read('a.test/to/EVIL.test.', 'lookup')).rejects.toMatchObject(denied)
  await expect(host.call('web_download', { url: 'http://a.test/to/evil.test', path: 'x' })).rejects.toMatchObject(
    denied,
  )
  expect(new Set(reached)).toEqual(new Set(['a.test:80']))
  expect([...host.audit({ method: 'web_fetch' })]).toMatchObject([{ decision_id: 'config_1' }])
})

test('a rule that asks holds at a redirect too, and the wait is not taken for a silent server', async () => {
  const rules = [
    { method: 'web_*', decision: 'ask' },
    { method: 'web_fetch', target: 'good.test', decision: 'allow' },
  ]
  const { read, answer } = await online({ rules, attended: true, options: { web: { stallSeconds: 1 } } })
  const reading = read('good.test/to/other.test')
  await sleep(1300)
  expect([await answer(), await reading]).toEqual(['other.test', 'other.test'])
})

test('a call that acts on something else is asked about once, and not again for its domains', async () => {
  const rules = [{ method: 'lookup', decision: 'ask' }]
  const { read, answer } = await online({ rules, attended: true, egress: { mode: 'open' } })
  expect(await Promise.all([read('a.test/to/b.test', 'lookup'), answer()])).toEqual(['b.test', 'genes'])
})

test('by default a new domain needs approval, and the refusal names it and the remedy', async () => {
  const rules = [{ method: '*', target: '*.test', decision: 'allow' }]
  const { read, reached } = await online({ rules })
  await expect(read('zenodo.org/to/new.test')).rejects.toThrow(/new.test.*nobody is there.*egress.domains/)
  await expect(read('org')).rejects.toThrow('egress.origins')
  expect(reached).toEqual(['zenodo.org:80'])
})

test('one approval opens a domain to every method: for the session, or for the project', async () => {
  const { host, read, answer } = await online({ attended: true })
  const together = [read('a.test'), read('a.test', 'lookup'), answer()]
  expect(await Promise.all(together)).toEqual(['a.test', 'a.test', 'a.test'])
  expect(await read('www.a.test')).toBe('www.a.test')

  await Promise.all([read('a.test', 'web_fetch', await host.openSession()), answer({ scope: 'project' })])
  expect(await read('a.test', 'lookup', await host.openSession())).toBe('a.test')
})

test('a shared request stands while any call still waits for it', async () => {
  const { host, read, answer } = await online({ attended: true })
  const impatient = new AbortController()
  const first = host.call('web_fetch', { url: 'http://a.test' }, { signal: impatient.signal })
  const { id } = await nextApproval(host)
  const second = read('a.test')
  await sleep(50)
  impatient.abort()
  await expect(first).rejects.toThrow('cancelled')
  await expect.poll(async () => (await host.listApprovals()).map((each) => each.id)).not.toContain(id)
  expect(await Promise.all([second, answer()])).toEqual(['a.test', 'a.test'])
})
