import completion from 'labhost/plugins/completion'
import delegation from 'labhost/plugins/delegation'
import llm from 'labhost/plugins/llm'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually, nextApproval, testHost } from '../support/host.ts'
import { scriptedModel, submit } from '../support/model.ts'

async function setUp(config = {}) {
  const model = await scriptedModel(({ turn }) => (turn < 2 ? 'Let me think.' : submit(42)))
  const host = await testHost({ plugins: [llm, completion, delegation], env: model.env, ...config })
  return { ...model, host }
}

const rule = (decision: string) => ({ rules: [{ method: 'llm', decision }] })
const refused = (detail: string) => ({
  status: 'failed',
  stop_reason: 'model_error',
  detail: expect.stringContaining(detail),
})

test.each(['delegate', 'run_agent'])('a rule that denies llm keeps %s from the model', async (method) => {
  const { host, asked } = await setUp(rule('deny'))
  expect(await host.call(method, { request: 'Count.' })).toMatchObject(refused('llm is denied by the rule'))
  expect(asked).toEqual([])
})

test('a rule that denies llm keeps labhost ask from the model', async () => {
  const { env, asked } = await scriptedModel(() => submit(42))
  const config = `export default ${JSON.stringify(rule('deny'))}`
  const user = testUser({ 'config.ts': config }, { ...env, LABHOST_CONFIG: 'config.ts' })
  expect(await user.labhost(['ask', 'Count.'])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('llm is denied'),
  })
  expect(asked).toEqual([])
})

test('each turn is asked for and audited, and a refusal stops an agent that has begun', async () => {
  const { host, asked } = await setUp({ ...rule('ask'), attended: true })
  const { child_id } = await host.call('delegate', { request: 'Count.', wait: false })
  await eventually(async () => expect(asked.length + (await host.listApprovals()).length).toBeGreaterThan(0))
  expect(asked).toEqual([])

  const first = await nextApproval(host)
  expect(first).toMatchObject({ method: 'llm', sub_agent: child_id, input: { request: 'Count.' } })
  await host.answerApproval(first.id, { decision: 'allow' })
  await host.answerApproval((await nextApproval(host)).id, { decision: 'deny' })
  expect(await host.call('collect')).toMatchObject([{ ...refused('denied by the operator'), steps: 1 }])
  expect(asked).toHaveLength(1)
  expect([...host.audit({ method: 'llm' })].sort((a, b) => a.id - b.id)).toMatchObject([
    { frame_id: child_id, status: 'ok', decision_id: first.id, detail: { model: 'scripted' } },
    { frame_id: child_id, error_code: 'denied' },
  ])
})

test.each([
  [{ permissions: { llm: 'deny' } }, 'may not use llm'],
  [{ permissions: { '*': 'deny', delegation: 'allow' } }, 'may not use llm'],
  [{ permissions: { LLM: 'deny' }, capabilities: ['delegation'] }, 'may not use llm'],
  [{ permissions: { llm: 'ask' } }, 'needs approval'],
])('an agent with %j cannot get round that through descendants', async (policy, detail) => {
  const { host, asked } = await setUp()
  const child = host.narrow(host.session, policy)
  for (const parent of [child, host.narrow(child, { capabilities: ['delegation'] })])
    expect(await parent.call('delegate', { request: 'Count.' })).toMatchObject(refused(detail))
  expect(asked).toEqual([])
})

test('a child whose cells may not call llm still takes its own turns, and one given delegation has children', async () => {
  const { host } = await setUp()
  const manager = host.narrow(host.session, { capabilities: ['delegation'] })
  const child = await manager.call('delegate', { request: 'Count.', permissions: { llm: 'deny' } })
  expect(child).toMatchObject({ status: 'done', output: 42 })
})
