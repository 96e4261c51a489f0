import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createMirroredHost } from 'labhost/testing'
import { afterAll, describe, expect, test } from 'vitest'
import { evaluate, python, tempFolder } from '../../../test/support/host.ts'
import { Evaluator } from './expression.ts'
import { changeGrants, grantFor } from './grants.ts'
import { readManifest } from './read.ts'

const head = `id: lab-db
source: The lab
summary: Samples.
domain: samples
type: sample
licence: CC0
cite: The lab (2026)
base: https://lab.example/api
link: https://lab.example/\${id}
release: release
operations:
`
const listing = `  samples:
    summary: The samples of a donor.
    input: { donor: Who gave them., tissue: { help: From where., choices: [liver, lung], default: liver } }
    request:
      url: /donors/\${donor}
      query: { tissue: "\${tissue}", from: "\${page.offset}" }
      unknown: 404
      refused: error
      throttled: busy
    paging: { by: offset, size: 2, total: total }
    rows: samples
    record: { id: id, fields: { mass: mass } }
    probe: { input: { donor: d1 }, finds: s0 }
`
const job = `  convert:
    summary: New ids for old.
    input: { ids: { help: Old ids., type: list } }
    batch: 2
    steps:
      job: { url: /jobs, form: { ids: "\${ids}" }, value: id }
      done: { url: "/jobs/\${job}", until: state == 'done', value: state }
    request: { url: "/results/\${job}", format: tsv }
    record: { id: new, asked: old }
    probe: { input: { ids: [a] }, finds: A }
`

const json = (value, status = 200) => ({ status, body: JSON.stringify(value) })
const samples = ({ url }) => {
  const all = [0, 1, 2, 3, 4].map((mass) => ({ id: `s${mass}`, mass }))
  const from = Number(url.searchParams.get('from'))
  return json({ release: '7', total: 5, samples: all.slice(from, from + 2) })
}

const host = await createMirroredHost(samples, {
  env: { LABHOST_KERNEL_PYTHON: python, LAB_KEY: 'the-key-of-the-lab', OTHER_KEY: 'the-key-of-another' },
  rules: [{ method: 'science.run', target: 'lab-db/closed', decision: 'deny' }],
})
afterAll(() => host.close())

function saved(text) {
  return join(tempFolder({ 'connector.yaml': text }), 'connector.yaml')
}

async function add(text, answer = samples) {
  const file = saved(text)
  await changeGrants(host.settings.dataDir, () => [grantFor(readManifest(file), file)])
  host.answerWith(answer)
  return file
}

const run = (operation, input, more = {}) => host.call('science.run', { database: 'lab-db', operation, input, ...more })

describe('an operation', () => {
  test('pages, and says where its records came from', async () => {
    await add(head + listing)
    const first = await run('samples', { donor: '../d 1' }, { limit: 3 })
    const rest = await run('samples', { donor: '../d 1' }, { cursor: first.next_cursor })
    expect([...first.results, ...rest.results].map(({ attributes }) => attributes.mass)).toEqual([0, 1, 2, 3, 4])
    expect([first.total, rest.next_cursor]).toEqual([5, null])
    expect(first.provenance).toMatchObject({ release: '7', licence: 'CC0', cite: 'The lab (2026)' })
    expect(host.mirror.requests[0].url.pathname).toBe('/api/donors/..%2Fd%201')
  })

  test('has a signature, help, iter and to_df in a cell', async () => {
    await add(head + listing)
    const seen = await evaluate(
      host,
      `(lambda f: [str(__import__("inspect").signature(f)), f.__doc__, len(list(f.iter("d1"))), list(f("d1", "lung").to_df()["mass"])])(host.science.lab_db.samples)`,
    )
    expect(seen).toEqual([
      expect.stringMatching(/^\(donor: str, tissue/),
      expect.stringContaining('Who gave them.'),
      5,
      [0, 1, 2, 3, 4],
    ])
  })

  test('sends batches as jobs, waits for each, and states the ids that have no record', async () => {
    let looks = 0
    await add(head + job, ({ url, body }) => {
      const [, , kind, id] = url.pathname.split('/')
      if (!id) return json({ id: new URLSearchParams(body).get('ids').replace(',', '-') })
      if (kind === 'jobs') return json({ state: ++looks % 3 ? 'running' : 'done' })
      const known = id.split('-').filter((old) => old !== 'b')
      return { body: ['old\tnew', ...known.map((old) => `${old}\t${old.toUpperCase()}`)].join('\r\n') }
    })
    const { results, unmapped, warnings } = await run('convert', { ids: ['a', 'b', 'c'] })
    expect([results.map(({ id }) => id), unmapped, looks]).toEqual([['A', 'C'], ['b'], 6])
    expect(warnings).toEqual([expect.stringContaining('does not know b')])
  })

  test.each([
    [json({ error: 'No consent' }), 'upstream_error', /No consent/],
    [json({ busy: true }), 'rate_limited', /throttling/],
    [json({ rows: [] }), 'upstream_drift', /lacks samples/],
    [json({ total: 1, samples: [{ name: 's0' }] }), 'upstream_drift', /lab-db/],
    [json({ total: 9, samples: [] }), 'upstream_error', /counts more/],
  ])('fails on %j', async (reply, code, message) => {
    await add(head + listing, () => reply)
    await expect(run('samples', { donor: 'd1' })).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    })
  })

  test.each([
    [{}, /donor/],
    [{ donor: 'd1', tissue: 'skin' }, /liver/],
    [{ donor: 'd1', tisue: 'lung' }, /tissue/],
  ])('refuses the input %j before any request', async (input, message) => {
    await add(head + listing)
    await expect(run('samples', input)).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringMatching(message),
    })
    expect(host.mirror.requests).toEqual([])
  })

  test('is denied by a rule on it, however it is spelled', async () => {
    await add(head + listing + listing.replace('samples:', 'closed:'))
    await expect(run('Closed', { donor: 'd1' }, { database: 'LAB_DB' })).rejects.toMatchObject({ code: 'denied' })
    expect((await run('samples', { donor: 'd1' })).count).toBe(5)
  })

  test('is probed by the canary, which says what changed', async () => {
    await add(head + listing)
    const probe = async () => (await host.call('science.canary', { databases: ['lab-db'] })).connectors[0]
    expect(await probe()).toMatchObject({ status: 'ok', changes: [] })
    host.answerWith((request) => ({ body: samples(request).body.replaceAll('mass', 'weight').replace('"7"', '"8"') }))
    expect((await probe()).changes).toEqual([
      expect.stringMatching(/^samples was ok, and is degraded.*mass/),
      'The release was 7, and is 8.',
    ])
  })
})

describe('a running host', () => {
  const keyed = `key: { variable: LAB_KEY, parameter: key }\n${head}${listing}`

  test('takes up a change, refuses a bad one with its line, and harms no other', async () => {
    const file = await add(head + listing)
    writeFileSync(file, head + listing.replace('mass: mass', 'grams: mass'))
    expect((await run('samples', { donor: 'd1' })).results[1].attributes).toEqual({ grams: 1 })
    writeFileSync(file, head + listing.replace('rows:', 'rws:'))
    await expect(run('samples', { donor: 'd1' })).rejects.toThrow(/line 22: .*rws/)
    expect(await host.call('science.list_databases')).toMatchObject({ count: 36, refused: [{ id: 'lab-db' }] })
  })

  test('sends a granted key, and keeps it out of the result', async () => {
    await add(keyed)
    expect(JSON.stringify(await run('samples', { donor: 'd1' }))).not.toContain('the-key')
    expect(host.mirror.requests[0].url.searchParams.get('key')).toBe('the-key-of-the-lab')
  })

  test.each([
    ['/donors/', '/delete/', /read LAB_KEY/],
    ['LAB_KEY', 'OTHER_KEY', /read OTHER_KEY/],
    ['https://lab.example/api', 'https://other.example/api', /reach https:..other.example/],
    ['operations:', 'contact: email\noperations:', /contactEmail/],
  ])('needs a new grant for %s as %j', async (from, to, message) => {
    writeFileSync(await add(keyed), keyed.replace(from, to))
    await expect(run('samples', { donor: 'd1' })).rejects.toMatchObject({
      code: 'denied',
      message: expect.stringMatching(message),
    })
    expect(host.mirror.requests).toEqual([])
  })

  test("does not follow an upstream's link to another origin", async () => {
    const linked = listing.replace('by: offset', 'by: link, next: next')
    await add(head + linked, () => json({ total: 3, samples: [{ id: 's0' }], next: 'https://other.example/2' }))
    const { next_cursor: cursor } = await run('samples', { donor: 'd1' })
    await expect(run('samples', { donor: 'd1' }, { cursor })).rejects.toThrow(/other.example/)
    expect(host.mirror.requests).toHaveLength(1)
  })
})

test.each([
  ['rows: samples', 'rows: samples[', /line 22: .*rows/],
  ['rows: samples', 'rows: eval(samples)', /line 22: .*no function eval/],
  ['refused: error', 'refused: "!data.samples"', /line 19: .*write !\(a.b\)/],
  ['{donor}', '{donr}', /line 16: .*donr/],
  ['url: /donors', 'url: https://other.example', /line 16: /],
  ['size: 2', 'size: two', /line 21: .*size/],
  ['input: { donor: d1 }', 'input: {}', /line 24: .*donor/],
  ['    rows:', '\trows:', /line 22: /],
  ['release: release', 'like: pubmed', /line 10: .*like/],
])('a manifest with %j as %j is refused', (from, to, message) => {
  expect(() => readManifest(saved((head + listing).replace(from, to)))).toThrow(message)
})

test('a manifest as Windows saves it is the same', () => {
  const text = head + listing
  expect(readManifest(saved(`\ufeff${text.replaceAll('\n', '\r\n')}`))).toEqual(readManifest(saved(text)))
})

test('a manifest that is too large, as written or with its aliases, is refused', () => {
  const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`)
  expect(() => readManifest(saved(['a0: &a0 x', ...levels].join('\n')))).toThrow(/alias/i)
  expect(() => readManifest(saved(`${head}${listing}#${'x'.repeat(300_000)}`))).toThrow(/256 KiB/)
})

test('an expression is bounded, and sees only its data', () => {
  const evaluator = new Evaluator({ text: 'x'.repeat(1000) })
  expect(() => evaluator.evaluate(`text${' | [@, @, @, @]'.repeat(20)}`)).toThrow(/too large/)
  expect(() => evaluator.evaluate(`text${" | replace(@, 'x', @)".repeat(3)}`)).toThrow(/too long/)
  expect(evaluator.evaluate('[constructor, __proto__, text.length]')).toEqual([null, null, null])
  expect(evaluator.evaluate("match(text, '^(x+x+)+y')")).toBe(null)
})
