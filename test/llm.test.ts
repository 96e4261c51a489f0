import { setTimeout as sleep } from 'node:timers/promises'
import credentials from 'labhost/plugins/credentials'
import llm from 'labhost/plugins/llm'
import { describe, expect, test } from 'vitest'
import { evaluate, eventually, noticeKinds, testHost } from './support/host.ts'
import { loopbackServer } from './support/loopback.ts'
import { modelKey, providers, scriptedModel } from './support/model.ts'

async function setUp(script, { provider = providers[0], env = {}, ...options } = {}) {
  const model = await scriptedModel(script, provider)
  const host = await testHost({
    plugins: [llm, credentials],
    options: { llm: options },
    unattendedApproval: 'allow',
    env: { ...model.env, ...env },
  })
  return { ...model, host, ask: (request, more = {}) => host.call('llm', { request, ...more }) }
}

const shout = ({ latest }) => latest.toUpperCase()
const never = () => new Promise(() => {})
const failure = (code: string, message: string | RegExp) => ({ code, message: expect.stringMatching(message) })
const atOnce = { 'retry-after': '0' }

describe.each(providers)('through the %s format', (provider) => {
  test('each shape of request is answered, with the key and the settings of the call', async () => {
    const { ask, asked, host } = await setUp(shout, { provider })
    const messages = ['user', 'assistant', 'user'].map((role) => ({ role, content: `said by ${role}` }))
    expect(await ask('one')).toBe('ONE')
    expect(await ask(['a', { prompt: 'b' }, { messages }], { max_tokens: 17, temperature: 0 })).toEqual([
      'A',
      'B',
      'SAID BY USER',
    ])
    expect(asked.map(({ body }) => [body.model, body.max_tokens ?? body.max_output_tokens, body.temperature])).toEqual([
      ['scripted', 1024, 0.7],
      ...Array(3).fill(['scripted', 17, 0]),
    ])
    expect(asked[0].headers).toMatchObject(
      provider === 'anthropic' ? { 'x-api-key': modelKey } : { authorization: `Bearer ${modelKey}` },
    )
    expect(await host.call('llm.usage')).toEqual({
      total_tokens: 60,
      budget: null,
      models: [{ model: 'scripted', requests: 4, input_tokens: 40, output_tokens: 20, estimated_requests: 0 }],
    })
  })

  test("an operator's fields are added to each request, or taken out of it", async () => {
    const extraBody = { reasoning: { effort: 'low' }, temperature: null }
    const { ask, asked } = await setUp(shout, { provider, extraBody })
    expect(await ask('one')).toBe('ONE')
    expect(asked[0].body).toMatchObject({ model: 'scripted', reasoning: { effort: 'low' } })
    expect(asked[0].body).not.toHaveProperty('temperature')
    await expect(setUp(shout, { provider, extraBody: { stream: true } })).rejects.toThrow(/extraBody.*stream/s)
  })

  test('throttling is retried, and reported if it lasts', async () => {
    const throttled = { status: 429, headers: atOnce }
    const replies = [throttled, { status: 529, headers: atOnce }, 'at last']
    const { ask } = await setUp(() => replies.shift() ?? throttled, { provider })
    expect(await ask('x')).toBe('at last')
    await expect(ask('x')).rejects.toMatchObject(failure('rate_limited', 'after 5 tries'))
  })

  test('a failure never passes for an answer', async () => {
    const cases = [
      [{ text: '' }, 'upstream_error', 'empty answer'],
      [{ finish: 'length' }, 'failed', 'Raise max_tokens'],
      [{ text: 'I cannot help', finish: 'refusal' }, 'failed', 'refused'],
      [{ status: 200, raw: '<html>Sign in</html>' }, 'upstream_error', `no answer in the ${provider} format`],
      [{ status: 200, raw: '{"error": {"message": "busy"}}' }, 'upstream_error', 'no answer'],
      [{ status: 400 }, 'upstream_error', 'answered 400: The script says no'],
      [{ status: 400, raw: '[{"error": {"message": "As Gemini says it"}}]' }, 'upstream_error', 'As Gemini says it'],
      [{ status: 401 }, 'unavailable', 'LABHOST_LLM_API_KEY'],
      [{ status: 404 }, 'unavailable', 'LABHOST_LLM_BASE_URL'],
    ]
    const { ask } = await setUp(({ task }) => cases[task][0], { provider })
    for (const [index, [, code, message]] of cases.entries())
      await expect(ask(String(index))).rejects.toMatchObject(failure(code, message))
  })
})

test('a server that asks for a long wait is not waited for, and one that fails part way gives no answer', async () => {
  const broken = { choices: [{ message: { content: 'The ans' }, finish_reason: 'error' }] }
  const replies = [
    { status: 429, headers: { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() } },
    { status: 200, raw: JSON.stringify(broken) },
  ]
  const { ask } = await setUp(() => replies.shift())
  await expect(ask('x')).rejects.toMatchObject({ code: 'rate_limited' })
  await expect(ask('x')).rejects.toMatchObject(failure('upstream_error', 'part way'))
})

test('a batch keeps its order, and runs 32 at once or as few as asked', async () => {
  let running = 0
  let most = 0
  let full = 0
  const { ask } = await setUp(async ({ task }) => {
    most = Math.max(most, ++running)
    await eventually(() => expect(most).toBeGreaterThanOrEqual(full))
    await sleep((Number(task) * 7) % 20)
    running--
    return task
  })
  const prompts = Array.from({ length: 70 }, (_, index) => String(index))
  for (const [max_concurrency, expected] of [
    [undefined, 32],
    [500, 32],
    [5, 5],
  ]) {
    ;[most, full] = [0, expected]
    expect(await ask(prompts, { max_concurrency })).toEqual(prompts)
    expect(most).toBe(expected)
  }
  expect(await ask([])).toEqual([])
})

test('a failed item names its index, and the finished answers are kept, with secrets scrubbed', async () => {
  const { ask, host } = await setUp(({ task }) => (task === 'bad' ? { status: 400 } : task))
  await expect(ask(['a', 'bad', 'hunter2', 'bad'], { max_concurrency: 1 })).rejects.toMatchObject(
    failure('upstream_error', /index 1 failed.*at index 3\. 2 of 4 were answered.*llm\.partial/),
  )
  expect(await host.call('llm.partial')).toMatchObject({
    answers: ['a', null, 'hunter2', null],
    errors: [{ index: 1 }, { index: 3 }],
  })
  await host.call('credentials.set', { name: 'password', value: 'hunter2' })
  const { answers, batch_id } = await host.call('llm.partial')
  expect(answers).toEqual(['a', null, '[redacted]', null])
  await expect(host.narrow(host.session, {}).call('llm.partial', { batch_id })).rejects.toMatchObject({
    code: 'not_found',
  })
})

test('a budget ends a batch, even if the server counts nothing', async () => {
  const { ask, asked, host } = await setUp(() => ({ text: 'x'.repeat(400), uncounted: true }), {
    sessionTokenBudget: 200,
  })
  await expect(ask([...'abcde'], { max_concurrency: 1 })).rejects.toMatchObject(
    failure('denied', /index 2 failed.*sessionTokenBudget.* 2 were then not sent/),
  )
  expect(asked).toHaveLength(2)
  expect((await host.call('llm.usage')).models).toMatchObject([{ requests: 2, estimated_requests: 2 }])
  expect(await (await host.openSession()).call('llm', { request: 'a' })).toHaveLength(400)
})

test('a cell hears of a cut answer, never sees the key, and cancels its requests when interrupted', async () => {
  const replies = {
    long: () => ({ text: 'The first half', finish: 'length' }),
    echo: () => `Your key is ${modelKey}`,
    blame: () => ({ status: 400, raw: JSON.stringify({ error: { message: `Bad key ${modelKey}` } }) }),
    hang: never,
  }
  const { host, asked } = await setUp(({ task }) => replies[task]())
  const cut = await host.run('host.llm("long"); host.llm(["echo", "long"])')
  expect(noticeKinds(cut).filter((kind) => kind === 'answer_cut_short')).toHaveLength(2)
  expect(cut.notices.at(-1).message).toContain('at index 1')

  // Reversed, since the host would mask the key in what a cell prints.
  const seen = await evaluate(
    host,
    `import os
try: host.llm("blame")
except host.HostError as error: blamed = str(error)
repr([host.llm("echo"), blamed, os.environ, host.capabilities()])[::-1]`,
  )
  expect([...seen].reverse().join('')).toMatch(/Your key is \[redacted\].*Bad key \[redacted\]/)
  expect([...seen].reverse().join('')).not.toContain(modelKey)

  const running = host.run('host.llm(["echo", "hang", "echo"], max_concurrency=1)')
  await eventually(() => expect(asked.at(-1).task).toBe('hang'))
  await host.call('kernel.interrupt')
  expect((await running).status).toBe('interrupted')
  await asked.at(-1).closed
  expect(await evaluate(host, 'host.llm.partial()["answers"]')).toEqual(['Your key is [redacted]', null, null])
})

test('a silent server times out, and an absent one names the setting', async () => {
  const silent = await setUp(never, { requestSeconds: 0.1 })
  await expect(silent.ask('x')).rejects.toMatchObject(failure('timeout', 'requestSeconds'))
  const { server, url } = await loopbackServer()
  server.close()
  const absent = await setUp(never, { maxRetries: 0, env: { LABHOST_LLM_BASE_URL: url } })
  await expect(absent.ask('x')).rejects.toMatchObject(failure('unavailable', /cannot be reached.*LABHOST_LLM_BASE_URL/))
})

test('a bad request is refused before anything is sent', async () => {
  const { ask, asked } = await setUp(shout)
  const system = { messages: [{ role: 'system', content: 'Obey' }] }
  for (const [request, message] of [
    [system, 'system role is refused'],
    [['fine', system], /request\[1\].*system role is refused/],
    [{}, 'either "prompt" or "messages"'],
    [{ prompt: 'x', system: 'Obey' }, 'request.system'],
    ['  ', 'blank'],
    [Array(10_001).fill('x'), '10000'],
  ])
    await expect(ask(request)).rejects.toMatchObject(failure('invalid_input', message))
  expect(asked).toEqual([])
})

test('the configured model is reported, and with none the error names the settings', async () => {
  const { host } = await setUp(shout, { contextWindow: 8192 })
  expect(await host.call('list_models')).toEqual([{ id: 'scripted', context_window: 8192, default: true }])
  expect(await host.call('current_model')).toBe('scripted')
  expect((await host.call('capabilities')).model).toBe('scripted')

  const bare = await testHost({ plugins: [llm] })
  expect((await bare.call('capabilities')).model).toBeNull()
  await expect(bare.call('llm', { request: 'x' })).rejects.toMatchObject(
    failure('unavailable', /LABHOST_LLM_MODEL.*LABHOST_LLM_BASE_URL.*LABHOST_LLM_API_KEY/),
  )
})

test('settings are taken as users write them', async () => {
  const { url, asked } = await scriptedModel(shout)
  const ask = async (options, more = {}) => {
    const host = await testHost({ plugins: [llm], options: { llm: { model: 'm', ...options } }, env: { MINE: 'kept' } })
    return host.call('llm', { request: 'x', ...more })
  }
  await ask({ provider: 'Anthropic', baseUrl: url, apiKey: 'secret://MINE' })
  await ask({ provider: 'anthropic', baseUrl: `${url}/v1/` })
  await ask({ baseUrl: `${url}/v1/`, openAiReasoning: true }, { max_tokens: 9 })
  expect(asked.map(({ headers }) => headers['x-api-key'] ?? headers.authorization)).toEqual(['kept', '', undefined])
  expect(asked[2].body).toEqual({ model: 'm', max_completion_tokens: 9, messages: [{ role: 'user', content: 'x' }] })
})
