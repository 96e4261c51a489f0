import { randomUUID } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually, printed, tempFolder } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'
import { pidsMatching } from '../support/processes.ts'

describe.each(['auto', 'off'])('with the sandbox %s', (LABHOST_SANDBOX) => {
  test('a host that is killed leaves no process, and the next start marks the cell as lost', async () => {
    const [marker, TMPDIR] = [randomUUID(), tempFolder()]
    const user = testUser({}, { LABHOST_SANDBOX, TMPDIR })
    const { client, child, ended } = await user.serve()
    const session = await client.openSession()
    const code = `import subprocess\nsubprocess.run(["sh", "-c", "sleep 600; : ${marker}"], start_new_session=True)`
    const { cell_id } = await session.call('kernel.execute', { code, wait: 0 })
    await eventually(() => expect(pidsMatching(marker)).toHaveLength(1))
    expect(pidsMatching(TMPDIR)).not.toEqual([])

    child.kill('SIGKILL')
    await ended
    await eventually(() =>
      expect([pidsMatching(marker), pidsMatching(TMPDIR), readdirSync(TMPDIR)]).toEqual([[], [], []]),
    )
    const after = await user.labhost(['call', 'kernel.result', JSON.stringify({ cell_id }), '--session', session.id])
    expect(after.json().result).toMatchObject({
      status: 'lost',
      notices: expect.arrayContaining([expect.objectContaining({ kind: 'lost' })]),
    })
  })
})

/** Runs `body` in a plugin's handler, in a host of its own. The body is to kill that host. */
function doomedUser(body: string, variables = {}) {
  const config = `import { defineMethod, definePlugin, z } from 'labhost'
    import { bundled } from 'labhost/plugins'
    import { workspaceFiles } from 'labhost/plugins/files/contract'
    const die = () => process.kill(process.pid, 'SIGKILL')
    const policy = { effect: 'read', default: 'allow' }
    const methods = { doom: defineMethod({ name: 'doom', summary: 'x', input: z.strictObject({}), output: z.null(), policy }) }
    const activate = ({ needs }) => ({ async doom(_, call) { ${body} } })
    const doomed = definePlugin({ id: 'doomed', apiVersion: 1, methods, needs: { files: workspaceFiles }, activate })
    export default { plugins: [...bundled, doomed], unattendedApproval: 'allow' }`
  const user = testUser({ 'config.ts': config }, variables)
  return { ...user, die: () => user.labhost(['call', 'doom', '--config', 'config.ts']) }
}

test('the draft of a file that a killed host was writing goes at the next start', async () => {
  const user = doomedUser("await needs.files.write(call, 'new/folder/a.txt', (async function* () { yield die() })())")
  await user.die()
  expect(readdirSync(user.cwd).sort()).toEqual([expect.stringMatching(/^\.labhost-.*\.tmp$/), 'config.ts'])
  await user.labhost(['sessions'])
  expect(readdirSync(user.cwd)).toEqual(['config.ts'])
})

test('so does the half of a response that it was taping', async () => {
  const mirror = await loopbackServer((_, response) => void response.write('{"results": ['))
  const user = testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
  const { child, ended } = user.start(['call', 'science.search', '{"database": "uniprot", "query": "EGFR"}'])
  const drafts = () => readdirSync(user.dataDir, { recursive: true }).filter((path) => path.includes('/tape/'))
  await eventually(() => expect(drafts()).toHaveLength(1))
  child.kill('SIGKILL')
  await ended
  await user.labhost(['sessions'])
  expect(drafts()).toEqual([])
})

test('a host that is killed as it prepares a kernel leaves no temporary folder', async () => {
  const TMPDIR = tempFolder()
  const user = doomedUser(
    `const { Server } = await import('node:net')
     Server.prototype.listen = die
     await call.invoke('kernel.execute', { code: '1' })`,
    { TMPDIR },
  )
  expect((await user.die()).status).toBeNull()
  await eventually(() => expect(readdirSync(TMPDIR).filter((name) => name.startsWith('labhost'))).toEqual([]))
})

test('a host that is paused and resumed does not restart its kernel', async () => {
  const user = testUser({
    'fast.ts': 'export default { options: { kernel: { heartbeatSeconds: 0.2, heartbeatMisses: 10 } } }',
  })
  const { client, child } = await user.serve(['--config', 'fast.ts'])
  const session = await client.openSession()
  await session.call('kernel.execute', { code: 'kept = 1' })
  child.kill('SIGSTOP')
  await sleep(3000)
  child.kill('SIGCONT')
  expect(printed(await session.call('kernel.execute', { code: 'print(kept)' }))).toBe('1\n')
})
