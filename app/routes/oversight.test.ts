import fc from 'fast-check'
import { createHost } from 'labhost'
import { createClient } from 'labhost/client'
import { describe, expect, onTestFinished, test } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import { probePlugin } from '../../test/support/probe-plugin.ts'
import { requester } from '../../test/support/requests.ts'
import { engineOf } from '../host.ts'

async function serve(options: object = {}) {
  const host = await testHost({ plugins: [probePlugin().plugin], ...options })
  const { url, tokens } = await host.listen(0)
  return { host, url, operator: requester(url, tokens.operator), agent: requester(url, tokens.agent) }
}

describe('a view', () => {
  test('reads a session that another process holds, and leaves no trace but one audit row', async () => {
    const dataDir = tempFolder()
    const [owner, { host, operator }] = [await testHost({ dataDir }), await serve({ dataDir })]
    const { cell_id } = await owner.run('6 * 7')
    const { id } = owner.session
    const events = [...owner.storedEvents(id)]
    const view = () => operator.post(`/v1/views/kernel.cell?session=${id}`, { cell_id })
    for (let count = 0; count < 5; count++) expect((await view()).result).toMatchObject({ code: '6 * 7', status: 'ok' })
    expect([...owner.storedEvents(id)]).toEqual(events)
    expect([...host.audit({ surface: 'view' })]).toMatchObject([{ method: 'kernel.cell', session_id: id }])

    await owner.close()
    expect(await view()).toMatchObject({ status: 200 })
    expect(await operator.get(`/v1/sessions/${id}`)).toMatchObject({ owner: null })
  })

  test('is refused to an agent, for a method that could change things, and by a rule that denies', async () => {
    const { host, operator, agent } = await serve({ rules: [{ method: 'kernel.cell', decision: 'deny' }] })
    const path = (method: string) => `/v1/views/${method}?session=${host.session.id}`
    expect((await agent.post(path('kernel.cell'))).error.message).toContain('Only a person')
    expect((await operator.post(path('kernel.execute'), { code: '1' })).error.message).toContain('view')
    expect((await operator.post(path('kernel.cell'), { cell_id: 'x' })).error.message).toContain('denied by the rule')
    expect(await host.call('kernel.cells')).toEqual({ cells: [] })
  })
})

test('the audit is filtered and paged, for operators only', async () => {
  const { host, operator, agent } = await serve()
  for (const value of ['One', 'two', 'one%']) await host.call('probe.echo', { value })
  await host.call('probe.launch').catch(() => {})
  const targets = async (query: string) =>
    (await operator.get(`/v1/audit?${query}`)).rows.flatMap((row) => row.resources)

  expect(await targets('text=ONE&status=')).toEqual(['one%', 'One'])
  expect(await targets('text=%25')).toEqual(['one%'])
  expect((await operator.get('/v1/audit?status=error')).rows).toMatchObject([{ method: 'probe.launch' }])
  const { next_before, rows } = await operator.get('/v1/audit?method=probe.e*&limit=2')
  expect(await targets(`method=probe.e*&before=${next_before}`)).toEqual(['One'])
  expect(await targets(`except_surface=${rows[0].surface}`)).toEqual([])
  expect(await operator.get('/v1/audit?limit=0')).toMatchObject({ status: 400 })
  expect(await agent.get('/v1/audit')).toMatchObject({ status: 403 })
})

test("a member keeps the rows of a session that their agent deleted, and gains nobody else's", async () => {
  const team = { users: { first: { projects: ['lab'] }, second: { projects: ['lab'] } } }
  const host = await createHost({ dataDir: tempFolder(), plugins: [probePlugin().plugin], team })
  onTestFinished(() => host.close())
  const { url } = await host.listen(0)
  const agent = createClient({ url, token: host.createToken({ kind: 'agent', user: 'first' }).token })
  const session = await agent.openSession()
  await session.call('probe.echo', { value: 'by the agent' })
  await (await host.resumeSession(session.id)).call('probe.echo', { value: 'by an administrator' })
  await agent.deleteSession(session.id)

  const seenBy = async (user: string, query = '') => {
    const { rows } = await requester(url, host.createToken({ kind: 'operator', user }).token).get(`/v1/audit${query}`)
    return rows.flatMap((row) => row.resources)
  }
  expect(await seenBy('first')).toEqual(['by an administrator', 'by the agent'])
  expect(await seenBy('first', `?session=${session.id}`)).toHaveLength(2)
  expect(await seenBy('second')).toEqual([])
})

test('a long audit with gaps is read whole from any row, in either order, a bounded stretch at a time', async () => {
  const host = await createHost({ dataDir: tempFolder(), plugins: [] })
  onTestFinished(() => host.close())
  await (await host.openSession()).call('kernel.cells')
  const { audit } = engineOf(host)
  const [row] = audit.rows()
  const run = (first: number, length: number) => Array.from({ length }, (_, index) => first + index)
  const ids = [1, ...run(9400, 1200), 20_001, 20_002, 35_000, ...run(44_990, 20), 55_000]
  for (const id of ids) audit.record(row, id)

  const anyPlace = fc.option(fc.oneof(fc.nat(60_000), fc.constantFrom(...ids)), { nil: undefined })
  const readsAll = fc.property(anyPlace, fc.boolean(), (after, newestFirst) => {
    const beyond = ids.filter((id) => after === undefined || (newestFirst ? id < after : id > after))
    expect([...audit.rows({ after, newestFirst })].map(({ id }) => id)).toEqual(newestFirst ? beyond.reverse() : beyond)
  })
  fc.assert(readsAll, { numRuns: 40 })
  expect([...audit.pages({ text: 'absent' })]).toEqual(Array(6).fill([]))
})

test('a timeline pages backwards, and counts the calls of a busy cell in place of sending them', async () => {
  const { host, operator } = await serve()
  const { cell_id } = await host.run('for n in range(50): print(host.probe.echo(n))')
  const path = `/v1/sessions/${host.session.id}/timeline`
  const whole = await operator.get(path)
  const calls = whole.events.filter(({ data }) => data.kind === 'probe.echo')
  expect([calls.length, calls[0].data.input, whole.omitted_calls]).toEqual([20, { value: 49 }, { [cell_id]: 30 }])
  expect(whole.events.map(({ type }) => type)).not.toContain('cell_output')
  expect(whole.next_before).toBeNull()

  const first = await operator.get(`${path}?limit=2`)
  const second = await operator.get(`${path}?limit=2&before=${first.next_before}`)
  expect([...first.events, ...second.events]).toEqual(whole.events.slice(0, 4))
})

test('plugins are listed as idle until they are called', async () => {
  const { host, agent } = await serve()
  const probe = async () => (await agent.get('/v1/plugins')).plugins.find(({ id }) => id === 'probe')
  expect(await probe()).toMatchObject({ active: false, methods: expect.arrayContaining(['probe.echo']) })
  await host.call('probe.echo')
  expect(await probe()).toMatchObject({ active: true })
})
