import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { contribute, defineExtensionPoint, defineMethod, definePlugin, defineService, optional, z } from 'labhost'
import { describe, expect, test } from 'vitest'
import { eventually, tempFolder, testHost } from '../../test/support/host.ts'

const policy = { effect: 'read', default: 'allow' }
const method = (name: string, more: object = {}) =>
  defineMethod({ name, summary: 'A method.', input: z.strictObject({}), output: z.unknown(), policy, ...more })
const plugin = (id: string, more: object = {}) =>
  definePlugin({ id, apiVersion: 1, activate: () => ({ it: () => id }), ...more })
const [first, second] = [defineService('first'), defineService('second')]
const point = defineExtensionPoint('point')

describe('a fault in the plugins stops the start, and names the culprit', () => {
  test.each([
    [[plugin('a'), plugin('a')], /plugin id "a" is declared twice/],
    [[plugin('a', { methods: { it: method('m') } }), plugin('b', { methods: { it: method('m') } })], /"m".*"a".*"b"/],
    [[plugin('a', { apiVersion: 2 })], /Plugin "a".*apiVersion/],
    [
      [plugin('a', { methods: { it: method('m', { policy: undefined }) } })],
      /Plugin "a".*Missing field "methods.it.policy"/,
    ],
    [[plugin('a', { methods: { it: method('Bad Name') } })], /Plugin "a".*snake_case/],
    [[plugin('a', { method: {} })], /Did you mean "methods"/],
    [[plugin('a', { needs: { first } })], /"a" needs the service "first"/],
    [
      [
        plugin('a', { needs: { first }, provides: { it: second } }),
        plugin('b', { needs: { second }, provides: { it: first } }),
      ],
      /a → b → a/,
    ],
    [[plugin('a', { contributes: [contribute(point, { id: 'x', value: 1 })] })], /"a" contributes to "point"/],
    [[[plugin('a')]], /not a plugin/],
  ])('%#', async (plugins, message) => {
    await expect(testHost({ plugins })).rejects.toThrow(message)
  })
})

test('listing activates nothing; concurrent first calls share one activation; idleness disposes it', async () => {
  const log: string[] = []
  const counter = plugin('counter', {
    methods: { it: method('count') },
    async activate({ onDispose, sessionMemory }) {
      log.push('activate')
      onDispose(() => log.push('first acquired'))
      onDispose(() => log.push('last acquired'))
      const memory = sessionMemory('count', () => ({ count: 0 }))
      return { it: (_, { session }) => ++memory(session).count }
    },
  })
  const host = await testHost({ plugins: [counter], limits: { idleSeconds: 0.05 } })
  await host.listMethods()
  expect(log).toEqual([])
  expect(await Promise.all([host.call('count'), host.call('count')])).toEqual([1, 2])
  await eventually(() => expect(log).toEqual(['activate', 'last acquired', 'first acquired']))
  expect(await host.call('count')).toBe(3)
  expect(await (await host.openSession()).call('count')).toBe(1)
})

test.each([
  ['throws', () => Promise.reject(new Error('no licence')), 'no licence'],
  ['hangs', () => new Promise(() => {}), 'took over'],
  ['forgets a handler', () => ({}), 'nothing for "it"'],
])('a plugin that %s as it activates fails its own calls only, and is cleaned up', async (_, activate, words) => {
  let cleanedUp = 0
  const broken = plugin('broken', {
    methods: { it: method('broken') },
    activate({ onDispose }) {
      onDispose(() => cleanedUp++)
      return activate()
    },
  })
  const host = await testHost({
    plugins: [broken, plugin('fine', { methods: { it: method('fine') } })],
    limits: { activateSeconds: 0.2 },
  })
  await expect(host.call('broken')).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining(words),
  })
  expect([await host.call('fine'), cleanedUp]).toEqual(['fine', 1])
})

test('plugins meet through references that are matched by id', async () => {
  const consumer = plugin('consumer', {
    methods: { it: method('look') },
    needs: { first: defineService('first'), second: optional(second), point },
    activate: ({ needs }) => ({ it: () => [needs.first(), needs.second, needs.point.map(({ value }) => value)] }),
  })
  const provider = plugin('provider', {
    provides: { it: first },
    contributes: [contribute(point, { id: 'x', value: 7 })],
  })
  expect(await (await testHost({ plugins: [consumer, provider] })).call('look')).toEqual(['provider', null, [7]])
})

test('a broken provider does not fail a plugin that can do without it', async () => {
  const broken = plugin('broken', { provides: { it: first }, activate: () => Promise.reject(new Error('no licence')) })
  const consumer = plugin('consumer', {
    methods: { it: method('look') },
    needs: { first: optional(first) },
    activate: ({ needs }) => ({ it: () => [needs.first] }),
  })
  const host = await testHost({ plugins: [consumer, broken] })
  expect([await host.call('look'), host.logs]).toEqual([[null], [expect.stringContaining('no licence')]])
})

test('a service that is used only when wanted may have no provider, but not a broken one', async () => {
  const broken = plugin('broken', { provides: { it: first }, activate: () => Promise.reject(new Error('no licence')) })
  const consumer = plugin('consumer', {
    methods: { it: method('look') },
    activate: ({ host }) => ({ it: () => host.withService(optional(first), async (found) => [found]) }),
  })
  expect(await (await testHost({ plugins: [consumer] })).call('look')).toEqual([null])
  await expect((await testHost({ plugins: [consumer, broken] })).call('look')).rejects.toThrow('no licence')
})

test('a flag turns a method on, and an unknown flag is an error', async () => {
  const plugins = [plugin('a', { methods: { it: method('new_thing', { flag: 'beta' }) } })]
  const off = await testHost({ plugins })
  await expect(off.call('new_thing')).rejects.toThrow('--flag beta')
  expect((await off.listMethods()).map(({ name }) => name)).not.toContain('new_thing')
  expect(await (await testHost({ plugins, env: { LABHOST_FLAGS: ' beta, ' } })).call('new_thing')).toBe('a')
  await expect(testHost({ plugins, flags: ['btea'] })).rejects.toThrow('Did you mean "beta"?')
})

describe('migrations', () => {
  const [create, fill] = ['CREATE TABLE a_notes (text TEXT)', "INSERT INTO a_notes VALUES ('kept')"]
  const open = async (dataDir: string, ...plugins) => (await testHost({ dataDir, plugins })).close()
  function notes(dataDir: string) {
    const sqlite = new Sqlite(join(dataDir, 'labhost.db'))
    const rows = sqlite.prepare('SELECT text FROM a_notes').pluck().all()
    sqlite.close()
    return rows
  }

  test('each runs once, and a plugin that is left out keeps its data', async () => {
    const dataDir = tempFolder()
    await open(dataDir, plugin('a', { migrations: [create] }))
    await open(dataDir, plugin('b', { migrations: ['CREATE TABLE b_1 (x)', 'CREATE TABLE b_2 (x)'] }))
    await open(dataDir, plugin('a', { migrations: [create, fill] }))
    await open(dataDir)
    await open(dataDir, plugin('a', { migrations: [create, fill] }))
    expect(notes(dataDir)).toEqual(['kept'])
  })

  test.each([
    ['a newer store', [create], /newer version of "a"/],
    ['an edited migration', [create, `${fill}, ('more')`], /Migration 2 of "a" was edited/],
    ['a failing migration', [create, fill, 'DELETE FROM a_notes', 'NONSENSE'], /Migration 4 of "a" failed/],
  ])('%s is refused, with the store untouched', async (_, migrations, message) => {
    const dataDir = tempFolder()
    await open(dataDir, plugin('a', { migrations: [create, fill] }))
    await expect(open(dataDir, plugin('a', { migrations }))).rejects.toThrow(message)
    expect(notes(dataDir)).toEqual(['kept'])
  })
})
