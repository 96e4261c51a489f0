import { defineMethod, definePlugin, z } from 'labhost'
import llm from 'labhost/plugins/llm'
import { models } from 'labhost/plugins/llm/contract'
import { expect, test } from 'vitest'
import { testHost } from '../../test/support/host.ts'
import { cell, scriptedModel } from '../../test/support/model.ts'
import { chooseEndpoint } from './endpoints.ts'
import { Options } from './options.ts'

/** Answers each tool call with "42", until the model makes none. */
const agent = definePlugin({
  id: 'agent',
  apiVersion: 1,
  summary: 'Holds one conversation.',
  needs: { models },
  methods: {
    converse: defineMethod({
      name: 'converse',
      summary: 'Hold it.',
      input: z.strictObject({}),
      output: z.string(),
      policy: { effect: 'read', default: 'allow' },
    }),
  },
  activate: ({ needs }) => ({
    async converse(_, { caller }) {
      const tools = { run_cell: { description: 'Runs code.', inputSchema: { type: 'object' } } }
      const conversation = needs.models.converse(caller, { system: 'Be brief.', tools, maxTokens: 100 })
      conversation.say('What is 6 × 7?')
      for (;;) {
        const { text, toolCalls } = await conversation.nextTurn()
        if (toolCalls.length === 0) return text
        for (const call of toolCalls) conversation.answer(call, { text: '42', isError: false })
      }
    },
  }),
})

const twoCalls = ({ turn, latest }) => (turn < 2 ? { text: 'Let me see.', ...cell('6 * 7') } : `It is ${latest}.`)

async function hostWith(provider, { dialect = {}, script = twoCalls, model = 'gpt-5.6' } = {}) {
  const { env, asked } = await scriptedModel(script, provider, dialect)
  return { asked, ...(await testHost({ plugins: [llm, agent], env: { ...env, LABHOST_LLM_MODEL: model } })) }
}

const refusing = (isWrong, message) => (body) =>
  body.messages.some((each) => each.role === 'assistant' && isWrong(each)) && message
const signed = { google: { thought_signature: 'c2lnbmVk' } }
const details = [{ type: 'reasoning.encrypted', data: 'c2lnbmVk' }]

const dialects = {
  Gemini: {
    amend: ({ tool_calls }) => Object.assign(tool_calls?.[0] ?? {}, { extra_content: signed }),
    fault: refusing(
      ({ tool_calls }) => tool_calls[0].extra_content?.google.thought_signature !== 'c2lnbmVk',
      'A function call lacks its thought_signature',
    ),
  },
  'Groq or Cerebras': {
    amend: (message) => Object.assign(message, { reasoning: 'Multiply.' }),
    fault: refusing((message) => 'reasoning_content' in message, 'reasoning_content is unsupported'),
  },
  DeepSeek: {
    amend: (message) => Object.assign(message, { reasoning_content: '' }),
    fault: refusing((message) => !('reasoning_content' in message), 'reasoning_content must be passed back'),
  },
  OpenRouter: {
    amend: (message) => Object.assign(message, { reasoning: null, reasoning_details: details }),
    fault: refusing((message) => message.reasoning_details?.[0].data !== 'c2lnbmVk', 'The reasoning was not kept'),
  },
}

test.each(Object.keys(dialects))('%s gets its reasoning back as it sent it, turn after turn', async (service) => {
  const host = await hostWith('openai-compatible', { dialect: dialects[service] })
  expect(await host.call('converse')).toBe('It is 42.')
  const sent = { tool_calls: [{}] }
  dialects[service].amend(sent)
  const fields = Object.keys(sent).filter((name) => sent[name] !== null)
  expect(Object.keys(host.asked[2].body.messages[2]).sort()).toEqual(['content', 'role', ...fields].sort())
})

test("OpenAI's reasoning models call tools through the Responses API, which is asked to store nothing", async () => {
  const host = await hostWith('openai')
  expect(await host.call('converse')).toBe('It is 42.')
  const { body } = host.asked[2]
  expect(body).toMatchObject({ store: false, tools: [{ name: 'run_cell', strict: false }] })
  expect(body.input.flatMap(({ encrypted_content }) => encrypted_content ?? [])).toEqual([
    'sealed_call_1_',
    'sealed_call_2_',
  ])
})

test('a gateway that refuses tools in chat completions is answered with the setting to change', async () => {
  const fault = ({ tools, reasoning_effort }) =>
    tools && reasoning_effort !== 'none' && 'Function tools are not supported here. Use /v1/responses'
  const host = await hostWith('openai-compatible', { dialect: { fault } })
  await expect(host.call('converse')).rejects.toThrow(/LABHOST_LLM_PROVIDER.* to openai\./)
})

test('settings that the Responses API refuses are adapted, and an unfinished response is no answer', async () => {
  const said = { type: 'output_text', text: 'The ans', annotations: [] }
  const output = [{ type: 'message', id: 'msg_1', role: 'assistant', content: [said] }]
  const raw = JSON.stringify({ status: 'cancelled', output, usage: { input_tokens: 1, output_tokens: 1 } })
  const host = await hostWith('openai', { script: ({ task }) => (task === 'short' ? 'Yes' : { status: 200, raw }) })
  expect(await host.call('llm', { request: 'short', max_tokens: 1, temperature: 0 })).toBe('Yes')
  await expect(host.call('llm', { request: 'long' })).rejects.toThrow('part way')
})

test.each([
  [{ baseUrl: 'https://api.openai.com/v1' }, 'openai'],
  [{ baseUrl: 'https://EU.api.openai.com/v1/' }, 'openai'],
  [{ provider: 'OpenAI' }, 'openai'],
  [{ baseUrl: 'https://api.openai.com.example.org/v1' }, 'openai-compatible'],
  [{ baseUrl: 'https://api.groq.com/openai/v1' }, 'openai-compatible'],
])('%j is spoken to as %s', (options, provider) => {
  expect(chooseEndpoint(Options.parse({ model: 'm', ...options }))).toMatchObject({ provider })
})
