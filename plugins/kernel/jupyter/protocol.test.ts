import fc from 'fast-check'
import { afterEach, expect, test, vi } from 'vitest'
import { splitLines } from '#lib/lines'
import { StreamText } from '../outputs/stream-text.ts'
import { Readiness } from './readiness.ts'
import { Wire } from './wire.ts'

afterEach(() => vi.useRealTimers())

const framesOf = (wire: Wire, content: object) =>
  wire.encode({ type: 'stream', content }).frames.map((frame) => Buffer.from(frame))

function cutAt<Whole extends string | Buffer>(whole: Whole, cuts: number[]) {
  const points = [0, ...cuts.map((cut) => cut % (whole.length + 1)).sort((a, b) => a - b), whole.length]
  return points.slice(1).map((end, index) => whole.slice(points[index], end) as Whole)
}

test('a message is read only with the key that signed it, and only unaltered', () => {
  const wire = new Wire('key')
  expect(wire.decode(framesOf(wire, { text: 'hi' }))).toMatchObject({ type: 'stream', content: { text: 'hi' } })
  expect(wire.decode(framesOf(new Wire('an earlier kernel'), {}))).toBeNull()
  expect(wire.decode(framesOf(wire, {}).with(5, Buffer.from('{"a":1}')))).toBeNull()
})

test('a message keeps its identities, headers, metadata and buffers', () => {
  const bytes = fc.array(fc.uint8Array().map(Buffer.from), { maxLength: 3 })
  const dictionary = fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.oneof(fc.string(), fc.integer()))
  const parts = { header: dictionary, parent: dictionary, metadata: dictionary, content: dictionary }
  fc.assert(
    fc.property(fc.record({ type: fc.string(), identities: bytes, buffers: bytes, ...parts }), (message) => {
      const { id, frames } = new Wire('key').encode(message)
      const header = expect.objectContaining({ ...message.header, msg_id: id })
      expect(new Wire('key').decode(frames.map((frame) => Buffer.from(frame)))).toEqual({ ...message, header })
    }),
  )
})

test('any frames at all are dropped without an error', () => {
  const frame = fc.oneof(fc.uint8Array().map(Buffer.from), fc.constant(Buffer.from('<IDS|MSG>')))
  fc.assert(fc.property(fc.array(frame), (frames) => new Wire('key').decode(frames) === null))
})

test('lines from the bridge do not depend on how the bytes were cut', () => {
  const line = fc.string({ unit: 'binary' }).filter((text) => !text.includes('\n'))
  fc.assert(
    fc.property(fc.array(line), fc.array(fc.nat()), (lines, cuts) => {
      const seen: string[] = []
      const feed = splitLines(1000, (text) => seen.push(text), expect.unreachable)
      for (const chunk of cutAt(Buffer.from(lines.map((text) => `${text}\n`).join('')), cuts)) feed(chunk)
      expect(seen).toEqual(lines)
    }),
  )
})

test('printed text does not depend on how it was cut', () => {
  const joined = (chunks: string[]) => {
    const text = new StreamText()
    for (const chunk of chunks) text.append(chunk)
    return String(text)
  }
  expect(joined(['1%\r2%\rdone\r\nnext'])).toBe('done\r\nnext')
  const bars = (outer: number) => [`\router ${outer}`, ...[0, 1].flatMap((n) => ['\n', `\rinner ${n}`, '\x1b[A'])]
  expect(joined(['before\n', ...bars(0), ...bars(1)])).toBe('before\nouter 1\ninner 1')
  expect(joined(['x'.repeat(20_000), '\n\x1b[A\rnext'])).toBe(`${'x'.repeat(20_000)}\nnext`)
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('a', 'b', '\r', '\n') }), fc.array(fc.nat()), (text, cuts) => {
      expect(joined(cutAt(text, cuts))).toBe(joined([text]))
    }),
  )
})

test('readiness is remembered for 5 s, and a failure, after one retry, for 1 s', async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  const answers = [false, true, false, false, true]
  const readiness = new Readiness(async () => answers.shift())
  const after = async (ms: number) => {
    vi.setSystemTime(Date.now() + ms)
    return [await readiness.check(), answers.length]
  }
  expect(await after(0)).toEqual([true, 3])
  expect(await after(4999)).toEqual([true, 3])
  expect(await after(1)).toEqual([false, 1])
  expect(await after(999)).toEqual([false, 1])
  expect(await after(1)).toEqual([true, 0])
})
