import { createHmac } from 'node:crypto'
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { SecretBroker } from '../../core/policy/secrets.ts'
import { brokenJson, damaged } from '../../test/support/fuzz/values.ts'
import { tempFolder } from '../../test/support/host.ts'
import { Bridge } from './bridge.ts'
import { Output } from './contract.ts'
import { Wire } from './jupyter/wire.ts'
import { OutputCollector } from './outputs/collector.ts'
import { Spill } from './outputs/spill.ts'

function parsed(text: string) {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

const isObject = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value)

// A cell can sign messages, so a signature says nothing of their shape.
test('a signed message is read whole if it has the shape of one, and is dropped if not', () => {
  const good = [{ msg_type: 'stream' }, { msg_id: 'parent' }, {}, { text: 'hi' }]
  const broken = fc.oneof(...good.map((part, at) => brokenJson(part).map((text) => ({ at, text }))))
  const outcomes = new Set<boolean>()
  fc.assert(
    fc.property(broken, ({ at, text }) => {
      const texts = good.map((part) => JSON.stringify(part)).with(at, text)
      const frames = texts.map((each) => Buffer.from(each))
      const signature = createHmac('sha256', 'key').update(Buffer.concat(frames)).digest('hex')
      const message = new Wire('key').decode([Buffer.from('<IDS|MSG>'), Buffer.from(signature), ...frames])

      const [header, parent, metadata, content] = frames.map((frame) => parsed(String(frame)))
      const isMessage =
        [header, parent, content].every(isObject) &&
        metadata !== undefined &&
        typeof header.msg_type === 'string' &&
        ['string', 'undefined'].includes(typeof parent.msg_id)
      outcomes.add(isMessage)
      const read = message && [message.type, message.parent.msg_id, message.content.text]
      expect(read).toEqual(isMessage ? [header.msg_type, parent.msg_id, content.text] : null)
    }),
  )
  expect(outcomes.size).toBe(2)
})

test('messages of any content give outputs that a notebook can hold, and spoil none that follow', () => {
  const rich = { data: { 'text/plain': 'x', 'image/png': 'AAAA' }, metadata: {}, transient: { display_id: 'one' } }
  const messages = Object.entries({
    stream: { name: 'stdout', text: 'hi' },
    error: { ename: 'Error', evalue: '', traceback: ['line'] },
    execute_result: { ...rich, execution_count: 1, labhost_pieces: 'key' },
    display_data: rich,
    update_display_data: rich,
    clear_output: { wait: true },
    labhost_piece: { key: 'key', mime: 'text/html', text: '<p>' },
  }).map(([type, good]) => fc.record({ type: fc.constant(type), content: damaged(good).map(Object) }))
  const masker = {
    secrets: new SecretBroker({ secrets: {} }, () => {}),
    session: { id: 's', storageDir: tempFolder() },
  }
  // `String()` throws on an object like this one.
  const piece = { type: 'labhost_piece', content: { key: 'key', mime: { toString: 1 }, text: '' } }
  fc.assert(
    fc.property(fc.array(fc.oneof(...messages), { maxLength: 6 }), (received) => {
      const spill = new Spill(masker, 'cell', 10_000)
      const collector = new OutputCollector({ maxTextChars: 200, maxRichChars: 400 }, spill, () => {})
      for (const message of received) collector.add(message)
      for (const output of collector.outputs()) Output.parse(output)

      collector.add({ type: 'stream', content: { name: 'stdout', text: '\nthe answer' } })
      expect(JSON.stringify(collector.outputs())).toContain('the answer')
      collector.add({ type: 'clear_output', content: {} })
      collector.add({ type: 'display_data', content: rich })
      expect(collector.outputs()).toEqual([{ output_type: 'display_data', data: rich.data, metadata: {} }])
    }),
    { examples: [[[piece]]] },
  )
})

test('a line of any kind on the host socket is answered or refused, and is a call exactly if it is one with the token', async () => {
  const path = join(tempFolder(), 'socket')
  const bridge = new Bridge(10_000, async (method) => ({ result: method }))
  const server = createServer((socket) => bridge.accept(socket)).listen(path)
  await once(server, 'listening')
  onTestFinished(() => {
    bridge.close()
    server.close()
  })
  const call = { type: 'host_call', id: 1, token: bridge.token, method: 'ping', input: {} }
  const codes = new Set<string | undefined>()

  await fc.assert(
    fc.asyncProperty(brokenJson(call), async (text) => {
      const socket = connect(path).on('error', () => {})
      socket.write(`${text}\n`)
      let received = ''
      for await (const chunk of socket.setEncoding('utf8')) {
        received += chunk
        if (received.includes('\n')) break
      }
      const { error, result } = JSON.parse(received.split('\n')[0])
      const [line] = String(Buffer.from(text)).split('\n')
      const sent = parsed(line)
      const isCall =
        sent?.type === 'host_call' &&
        Number.isFinite(sent.id) &&
        'input' in sent &&
        [sent.token, sent.method].every((each) => typeof each === 'string')
      const ifCall = sent?.token === bridge.token ? undefined : 'unauthorized'
      const expected = Buffer.byteLength(line) > 10_000 ? 'too_large' : isCall ? ifCall : 'invalid_input'
      codes.add(expected)
      expect([error?.code, result]).toEqual([expected, expected ? undefined : sent.method])
    }),
    {
      examples: [call, { ...call, token: 'guess' }, { ...call, input: 'n'.repeat(10_000) }, {}].map((each) => [
        JSON.stringify(each),
      ]),
    },
  )
  expect(codes).toEqual(new Set([undefined, 'unauthorized', 'too_large', 'invalid_input']))
})
