import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { checkout, testUser } from './support/cli.ts'
import { startUpstreams } from './support/lab/upstreams.ts'

const example = (...names: string[]) => join(checkout, 'examples', ...names)

test('no example is without a test', () => {
  const testedElsewhere = {
    'offline.py': 'cli.test.ts',
    connector: 'long/connector-package.test.ts',
    manifest: 'system/connector-commands.test.ts',
    'ten-questions.py': 'system/ten-questions.test.ts',
  }
  const testedHere = ['uniprot.py', 'dna-plugin', 'systemd']
  expect(readdirSync(example()).sort()).toEqual([...Object.keys(testedElsewhere), ...testedHere].sort())
})

test('uniprot.py prints a protein, and where it came from', async () => {
  const mirror = await startUpstreams()
  onTestFinished(() => mirror.close())
  const ran = await testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url }).labhost(['run', example('uniprot.py')])
  expect(ran.stdout, ran.stderr).toMatch(/^P00533 .*rest\.uniprot\.org.*response: [0-9a-f]{64}\n$/s)
})

test('dna-plugin adds its method', async () => {
  const user = testUser({}, { LABHOST_CONFIG: example('dna-plugin', 'host.config.ts') })
  const ran = await user.labhost(['call', 'dna.gc_content', '{"sequence": "ggat"}'])
  expect(ran.json()).toEqual({ result: { fraction: 0.5 } })
})

test("systemd's nightly commands work with its config", async () => {
  const user = testUser({}, { LABHOST_CONFIG: example('systemd', 'host.config.ts') })
  await user.labhost(['sessions', 'new'])
  const unit = readFileSync(example('systemd', 'labhost-upkeep.service'), 'utf8')
  const commands = [...unit.matchAll(/\.bin\/labhost (\w+)( "\/var)?/g)]
  expect(commands).toHaveLength(2)
  for (const [, command, takesFolder] of commands) {
    const { status, stderr } = await user.labhost(takesFolder ? [command, join(user.home, 'backup')] : [command])
    expect(status, stderr).toBe(0)
  }
})
