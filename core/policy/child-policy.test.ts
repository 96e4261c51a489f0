import fc from 'fast-check'
import { expect, test } from 'vitest'
import { narrowAllowlist } from '../../sdk/allowlist.ts'
import { testHost } from '../../test/support/host.ts'
import { probePlugin } from '../../test/support/probe-plugin.ts'
import { allowlistOf, decisionFor, narrow, rootPolicy } from './child-policy.ts'

const methods = [
  { name: 'read_file', policy: { group: ['read_file', 'files'] } },
  { name: 'grep', policy: { group: ['read_file', 'files'] } },
  { name: 'write_file', policy: { group: ['write_file', 'files'] } },
  { name: 'web.fetch', policy: { group: 'web' } },
  { name: 'loose', policy: {} },
  { name: 'finish', policy: { essential: true } },
]
const names = methods.map(({ name }) => name)
const decisions = ['allow', 'ask', 'deny']
const decided = (narrowing: object) => names.map((name) => decisionFor(narrow(rootPolicy, narrowing, methods), name))

const key = fc.constantFrom(...names, 'files', 'web')
const list = fc.oneof(fc.constant(null), fc.subarray(['a', 'b', 'c']), fc.jsonValue({ maxDepth: 1 }))
const narrowing = fc.record(
  {
    capabilities: fc.array(key, { maxLength: 4 }),
    unrestricted: fc.boolean(),
    permissions: fc.dictionary(fc.oneof(key, fc.constant('*')), fc.constantFrom(...decisions), { maxKeys: 3 }),
    allowlists: fc.record({ skills: list }, { requiredKeys: [] }),
  },
  { requiredKeys: [] },
)

test('no chain of narrowings ever widens', () => {
  const permits = (policy, name) => allowlistOf(policy, 'skills')?.includes(name) ?? true
  fc.assert(
    fc.property(fc.array(narrowing, { maxLength: 4 }), (chain) => {
      chain.reduce((parent, each) => {
        const child = narrow(parent, each, methods)
        const strictness = (policy, name) => decisions.indexOf(decisionFor(policy, name))
        expect(names.filter((name) => strictness(child, name) < strictness(parent, name))).toEqual([])
        expect(['a', 'b', 'c', 'd'].filter((name) => permits(child, name) && !permits(parent, name))).toEqual([])
        if (parent.mode === 'restricted') expect(child.mode).toBe('restricted')
        expect(decisionFor(child, 'finish')).toBe('allow')
        return child
      }, rootPolicy)
    }),
    { numRuns: 1000 },
  )
})

test('an empty list never means all, whatever comes before or after it', () => {
  fc.assert(
    fc.property(fc.array(narrowing, { maxLength: 2 }), fc.array(narrowing, { maxLength: 2 }), (before, after) => {
      const chain = [...before, { capabilities: [], unrestricted: true, allowlists: { skills: [] } }, ...after]
      const policy = chain.reduce((parent, each) => narrow(parent, each, methods), rootPolicy)
      expect([policy.capabilities, allowlistOf(policy, 'skills')]).toEqual([['finish'], []])
    }),
  )
})

test.each([
  [null, null, null],
  [null, ['a'], ['a']],
  [['a'], undefined, ['a']],
  [['a', 'b'], ['b', 'c'], ['b']],
  [null, 'a', []],
  [null, ['a', 1], []],
  [['a'], false, []],
])('the allowlists %j and %j narrow to %j', (outer, inner, expected) => {
  expect(narrowAllowlist(outer, inner)).toEqual(expected)
})

test.each([
  [{}, 'allow allow allow allow allow allow'],
  [{ unrestricted: false }, 'deny deny deny deny deny allow'],
  [{ capabilities: ['Read-File', 'WEB'] }, 'allow allow deny allow deny allow'],
  [{ permissions: { '*': 'deny', files: 'ask', grep: 'allow' } }, 'ask allow ask deny deny allow'],
  [{ permissions: { files: 'deny', read_file: 'allow' } }, 'allow deny deny allow allow allow'],
  [{ permissions: { 'write-file': 'deny', write_file: 'allow' } }, 'allow allow deny allow allow allow'],
  [{ capabilities: [], permissions: { '*': 'allow' } }, 'deny deny deny deny deny allow'],
])('%j gives: %s', (request, expected) => {
  expect(decided(request).join(' ')).toBe(expected)
})

test("a child's calls are bound by its policy, which is frozen", async () => {
  const { plugin, calls } = probePlugin()
  const host = await testHost({ plugins: [plugin] })
  const request = { capabilities: ['probing'], permissions: { 'probe.echo': 'ask', 'probe.launch': 'allow' } }
  const child = host.narrow(host.session, request)
  request.capabilities.push('probe.outside')

  await expect(child.call('probe.outside')).rejects.toThrow('child agent may not use')
  await expect(child.call('probe.echo')).rejects.toThrow('needs approval')
  await expect(child.call('probe.launch')).rejects.toThrow('needs approval')
  await expect(host.narrow(child, { unrestricted: true }).call('probe.outside')).rejects.toMatchObject({
    code: 'denied',
  })
  expect(calls).toEqual([])
  expect(await child.call('capabilities')).toMatchObject({
    methods: ['capabilities', 'search_capabilities', 'probe.echo', 'probe.launch'],
    policy: { mode: 'restricted', permissions: { 'probe.echo': 'ask' } },
  })
  expect(await child.call('search_capabilities', { query: 'outside' })).toEqual([])
})

test.each([
  [{ capabilities: 'probing' }],
  [{ permissions: { probing: 'maybe' } }],
  [{ permissions: { porbing: 'deny' } }],
  [{ capabilties: [] }],
])('the malformed policy %j makes no child', async (request) => {
  const host = await testHost({ plugins: [probePlugin().plugin] })
  expect(() => host.narrow(host.session, request)).toThrow(expect.objectContaining({ code: 'invalid_input' }))
})

test('a method that follows another comes and goes with it', () => {
  const pair = [
    { name: 'start', policy: { group: 'work' } },
    { name: 'finish', policy: { follows: 'start' } },
  ]
  const finish = (request: object) => decisionFor(narrow(rootPolicy, request, pair), 'finish')
  const requests = [
    { capabilities: ['work'] },
    { capabilities: ['finish'] },
    { permissions: { start: 'deny' } },
    { permissions: { '*': 'deny', work: 'allow' } },
  ]
  expect(requests.map(finish)).toEqual(['allow', 'deny', 'deny', 'allow'])
})
