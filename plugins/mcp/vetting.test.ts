import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createHost } from 'labhost'
import { createClient } from 'labhost/client'
import mcp from 'labhost/plugins/mcp'
import { expect, onTestFinished, test } from 'vitest'
import { nextApproval, tempFolder } from '../../test/support/host.ts'
import { loopbackServer } from '../../test/support/loopback.ts'
import { operations, unruly, unrulyScript } from '../../test/support/mcp-servers.ts'

/** A host that is given a file of servers as --mcp-config gives it. */
async function hostOn(file: string, server: object, { attended = false, ...config }: object = {}) {
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, JSON.stringify({ mcpServers: { s: server } }))
  const lenient = { unattendedApproval: 'allow', rules: [{ method: 'mcp.*', decision: 'allow' }] }
  const host = await createHost(
    { plugins: [mcp], dataDir: tempFolder(), workspace: tempFolder(), ...lenient, ...config },
    { attended, codeFiles: [file], env: { LABHOST_MCP_CONFIG: file, LAB_KEY: 'k-123456', HOME: '/nowhere' } },
  )
  onTestFinished(() => host.close())
  const { call } = await host.openSession()
  return { ...host, call, list: () => call('mcp.tools', { server: 's' }) }
}

const inCheckout = () => join(tempFolder({ '.git/HEAD': '' }), 'tools/servers.json')
const needsPerson = /needs a person's approval.*could have written/

test.each(operations)(
  '%s starts no server from a checkout unasked, whatever the rules allow',
  async (method, input) => {
    const { server, starts } = unruly()
    const host = await hostOn(inCheckout(), server)
    await expect(host.call(method, { server: 's', ...input })).rejects.toThrow(needsPerson)
    expect(starts()).toEqual([])
  },
)

test('nor from the workspace, a writable mount, an earlier workspace or an unpacked project', async () => {
  const { server, starts } = unruly()
  const [folder, dataDir] = [tempFolder(), tempFolder()]
  const file = join(folder, 'servers.json')
  for (const config of [{ workspace: folder, dataDir }, { mounts: [`${folder}:rw`] }, { dataDir }])
    await expect((await hostOn(file, server, config)).list()).rejects.toThrow(needsPerson)
  await expect((await hostOn(join(tempFolder(), '.vscode/mcp.json'), server)).list()).rejects.toThrow(needsPerson)
  expect(starts()).toEqual([])
  expect((await (await hostOn(file, server)).list()).tools).toHaveLength(101)
})

test('a person sees the command line, and approves that very entry for good', async () => {
  const [file, dataDir] = [inCheckout(), tempFolder()]
  const env = { API_KEY: 'written-out', OTHER_KEY: 'secret://LAB_KEY', NODE_OPTIONS: '--no-warnings' }
  const server = { ...unruly().server, env }
  const host = await hostOn(file, server, { attended: true, dataDir })
  const listing = host.list()
  const approval = await nextApproval(host)
  expect(approval.title).toContain(`${process.execPath} ${unrulyScript}`)
  expect(approval).toMatchObject({ scopes: ['once'], input: { entry: { env: { ...env, API_KEY: '[redacted]' } } } })
  await host.answerApproval(approval.id, { decision: 'allow' })
  await listing

  expect((await (await hostOn(file, server, { dataDir })).list()).tools).toHaveLength(101)
  const pulled = { ...server, env: { ...env, NODE_OPTIONS: '--trace-warnings' } }
  await expect((await hostOn(file, pulled, { dataDir })).list()).rejects.toThrow(needsPerson)
})

test('a remote server gets no secret unasked', async () => {
  const { url, requests } = await loopbackServer()
  const server = { url, headers: { Authorization: 'Bearer secret://LAB_KEY' } }
  const host = await hostOn(inCheckout(), server)
  await host.preflight()
  await expect(host.list()).rejects.toThrow(needsPerson)
  expect(requests).toEqual([])
})

test('a member of a team cannot approve one', async () => {
  const team = { users: { analyst: {} } }
  const host = await hostOn(inCheckout(), unruly().server, { team, workspace: undefined, attended: true })
  const { token } = host.createToken({ kind: 'operator', user: 'analyst' })
  const session = await createClient({ url: (await host.listen(0)).url, token }).openSession()
  await expect(session.call('mcp.tools', { server: 's' })).rejects.toThrow('An administrator must approve it')
})
