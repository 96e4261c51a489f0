import { existsSync, readFileSync } from 'node:fs'
import type { SessionHandle } from 'labhost'
import mcp from 'labhost/plugins/mcp'
import type { Server, ToolResult } from 'labhost/plugins/mcp/contract'
import { describe, expect, test } from 'vitest'
import { eventually, testHost } from '../../test/support/host.ts'
import { minimalScript, unruly } from '../../test/support/mcp-servers.ts'
import { pidsMatching } from '../../test/support/processes.ts'

async function hostWith(server: Server, options = {}) {
  const host = await testHost({
    plugins: [mcp],
    unattendedApproval: 'allow',
    options: { mcp: { servers: { s: server }, ...options } },
  })
  const tool = (name: string, args = {}, timeout?: number) =>
    host.call<ToolResult>('mcp.call', { server: 's', tool: name, args, timeout })
  return { ...host, tool }
}
const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) })

describe('a server that is odd but works', () => {
  test('with a banner, three pages of tools and an odd schema, is started once and wholly listed', async () => {
    const { server, starts } = unruly('banner')
    const host = await hostWith(server)
    await host.call('mcp.list')
    expect(starts()).toEqual([])
    const [{ tools }, echoed] = await Promise.all([
      host.call<{ tools: object[] }>('mcp.tools', { server: 's' }),
      host.tool('echo', { text: 'é' }),
    ])
    expect(tools).toHaveLength(101)
    expect(tools[7]).toMatchObject({ inputSchema: { anyOf: [{}, {}] } })
    expect(echoed).toEqual({ is_error: false, text: 'é', raw: { content: [{ type: 'text', text: 'é' }] } })
    expect(await host.call('mcp.prompts', { server: 's' })).toEqual({ prompts: [], next_cursor: null })
    expect(starts()).toHaveLength(1)
  })

  test('opens only with server/discover', async () => {
    const host = await hostWith({ command: process.execPath, args: [minimalScript, 'modern'] })
    expect(await host.call('mcp.tools', { server: 's' })).toMatchObject({ tools: [{ name: 'echo' }] })
    expect((await host.tool('echo', { text: 'hi' })).text).toBe('hi')
  })

  test('outlasts its deadline and the idle limit by sending progress, and is then reaped', async () => {
    const { server, starts, startsFile } = unruly()
    const host = await hostWith(server, { idleSeconds: 0.3 })
    await host.tool('echo', { text: 'warm' })
    expect((await host.tool('slow', { steps: 7 }, 1)).text).toBe('done')
    await eventually(() => expect(pidsMatching(startsFile)).toEqual([]))
    await host.tool('echo', { text: 'again' })
    expect(starts()).toHaveLength(2)
  })

  test('leaves nothing behind, though it runs under a wrapper and ignores EOF and SIGTERM', async () => {
    const { server, startsFile } = unruly('stubborn')
    const host = await hostWith({ command: 'sh', args: ['-c', '"$@"; exit', 'sh', server.command, ...server.args] })
    await host.tool('echo', { text: 'up' })
    expect(pidsMatching(startsFile)).toHaveLength(3)
    await host.close()
    await eventually(() => expect(pidsMatching(startsFile)).toEqual([]))
  })

  test('keeps running through a refusal, a failed tool and a cancelled call', async () => {
    const { server, starts, startsFile } = unruly()
    const host = await hostWith(server)
    await expect(host.tool('absent')).rejects.toMatchObject(failure('invalid_input', /Unknown tool: absent/))
    expect(await host.tool('refuse')).toMatchObject({ is_error: true, text: 'No such gene.' })
    expect([...host.storedEvents(host.session.id)].map(({ data }) => data.kind)).toContain('tool_error')
    const signal = AbortSignal.timeout(200)
    await expect(host.call('mcp.call', { server: 's', tool: 'hang' }, { signal })).rejects.toThrow(/cancelled/)
    await eventually(() => expect(existsSync(`${startsFile}.cancelled`)).toBe(true))
    expect((await host.tool('sized', { bytes: 4e6 })).text).toHaveLength(4e6)
    await expect(host.tool('echo', { text: 'x'.repeat(5e6) })).rejects.toMatchObject({ code: 'too_large' })
    expect(starts()).toHaveLength(1)
  })
})

describe('a server that has been started again', () => {
  const noticesOf = async (session: Pick<SessionHandle, 'call'>) => {
    const messages: string[] = []
    const input = { server: 's', tool: 'about' }
    await session.call('mcp.call', input, { onNotice: ({ message }) => messages.push(message) })
    return messages
  }

  test('after an idle spell, of its plugin too, is announced once to each session that had used it', async () => {
    const host = await testHost({
      plugins: [mcp],
      unattendedApproval: 'allow',
      options: { mcp: { servers: { s: unruly().server }, idleSeconds: 0.5 } },
      limits: { idleSeconds: 0.1 },
    })
    const [other, newcomer] = [await host.openSession(), await host.openSession()]
    expect(await Promise.all([noticesOf(host), noticesOf(other)])).toEqual([[], []])
    await eventually(() => expect(host.listPlugins().find(({ id }) => id === 'mcp').active).toBe(false))
    const told = [expect.stringMatching(/"s" was stopped after 0.5 s.*is lost/)]
    expect(await Promise.all([host, other, newcomer].map(noticesOf))).toEqual([told, told, []])
    expect(await noticesOf(host)).toEqual([])
  })

  test('after a crash is announced, even by a call that fails', async () => {
    const host = await hostWith(unruly().server)
    await host.tool('crash').catch(() => {})
    await expect(host.tool('absent')).rejects.toThrow(/Unknown tool.*had failed.*is lost/s)
  })
})

describe('a list whose cursor comes round again', () => {
  test('of tools fails at the first repeat', async () => {
    const { server, startsFile } = unruly('circling')
    await expect((await hostWith(server)).call('mcp.tools', { server: 's' })).rejects.toThrow('repeats a cursor')
    expect(readFileSync(`${startsFile}.pages`, 'utf8')).toHaveLength(3)
  })

  test.each(['resources', 'prompts'])('of %s fails there too, though a page can be read twice', async (kind) => {
    const host = await hostWith(unruly('circling').server)
    const nextOf = async (cursor?: string) => (await host.call(`mcp.${kind}`, { server: 's', cursor })).next_cursor
    const cursors = [
      await nextOf(),
      await nextOf('second'),
      await nextOf(),
      await nextOf('second'),
      await nextOf('second'),
    ]
    expect(cursors).toEqual(['second', 'third', 'second', 'third', 'third'])
    await expect(nextOf('third')).rejects.toThrow('repeats a cursor')
  })
})

describe('a server that fails', () => {
  test.each([
    ['crash', {}, failure('upstream_error', /exited with status 3.*out of reagents \[redacted\]/s)],
    ['hang', {}, failure('timeout', /no progress for 1 s.*waiting for a lock/s)],
    ['flood', {}, failure('too_large', /flooded/)],
    ['sized', { bytes: 5e6 }, failure('too_large', /over 4 MiB/)],
  ])('by %s fails that call, is ended, and starts again for the next', async (tool, args, expected) => {
    const { server, starts, startsFile } = unruly()
    const host = await hostWith({ ...server, env: { API_KEY: 'a-literal-key' } })
    await host.tool('echo', { text: 'warm' })
    await expect(host.tool(tool, args, tool === 'hang' ? 1 : undefined)).rejects.toMatchObject(expected)
    expect(pidsMatching(startsFile)).toEqual([])
    expect((await host.tool('echo', { text: 'back' })).text).toBe('back')
    expect(starts()).toHaveLength(2)
  })

  test.each([
    ['broken', failure('upstream_error', /status 1.*no module named chemistry/s)],
    ['mute', failure('timeout', /no answer/)],
    ['endless', failure('too_large', /had not ended after 1000 pages/)],
  ])('by being %s cannot be listed', async (quirk, expected) => {
    const { server, startsFile } = unruly(quirk)
    const host = await hostWith(server)
    await expect(host.call('mcp.tools', { server: 's', timeout: quirk === 'mute' ? 1 : 60 })).rejects.toMatchObject(
      expected,
    )
    expect(pidsMatching(startsFile)).toEqual([])
  })

  test("by one call's timeout still answers another", async () => {
    const host = await hostWith(unruly().server)
    const slow = host.tool('slow', { steps: 7 })
    await expect(host.tool('hang', {}, 1)).rejects.toMatchObject({ code: 'timeout' })
    expect((await slow).text).toBe('done')
  })

  test.each([
    [{ command: 'no-such-program' }, /"no-such-program" is not on PATH/],
    [{ command: 'npx -y thing' }, /Put its arguments in "args"/],
    [{ command: '/no/such/program' }, /Cannot run \/no\/such\/program: ENOENT/],
    [{ command: 'sh', cwd: '/no/such/folder' }, /folder \/no\/such\/folder does not exist/],
    [{ command: 'sh', env: { A: 'secret://UNSET_KEY' } }, /secret:\/\/UNSET_KEY has no value/],
    [{ command: 'sh', args: ['secret://KEY'] }, /only in "env" and "headers"/],
    [{ name: 'Half' }, /either "command" or "url"/],
  ])('by its settings %j says why', async (server, message) => {
    await expect((await hostWith(server)).tool('echo')).rejects.toMatchObject(failure('unavailable', message))
  })
})
