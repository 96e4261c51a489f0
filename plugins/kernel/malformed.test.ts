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

// A cell can sign messages, so a signature says nothing of their shape.
test('a signed message of any shape is read whole, or dropped', () => {
  const good = [{ msg_type: 'stream' }, { msg_id: 'parent' }, {}, { text: 'hi' }]
  const broken = fc.oneof(...good.map((part, at) => brokenJson(part).map((text) => ({ at, text }))))
  fc.assert(
    fc.property(broken, ({ at, text }) => {
      const parts = good.map((part) => JSON.stringify(part)).with(at, text)
      const signature = createHmac('sha256', 'key').update(parts.join('')).digest('hex')
      const message = new Wire('key').decode(['<IDS|MSG>', signature, ...parts].map((frame) => Buffer.from(frame)))
      if (message)
        expect([message.type, message.content.text]).toEqual([JSON.parse(parts[0]).msg_type, JSON.parse(parts[3]).text])
    }),
  )
})

test('messages of any content give outputs that a notebook can hold', () => {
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
    }),
    { examples: [[[piece]]] },
  )
})

test('a line of any kind on the host socket is answered or refused, and only the token makes a call', async () => {
  const path = join(tempFolder(), 'socket')
  const bridge = new Bridge(10_000, async (method) => ({ result: method }))
  const server = createServer((socket) => bridge.accept(socket)).listen(path)
  await once(server, 'listening')
  onTestFinished(() => {
    bridge.close()
    server.close()
  })
  const call = { type: 'host_call', id: 1, token: bridge.token, method: 'ping', input: {} }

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
      if (error) expect(['invalid_input', 'unauthorized', 'too_large']).toContain(error.code)
      else expect(JSON.parse(text.split('\n')[0])).toMatchObject({ token: bridge.token, method: result })
    }),
  )
})
