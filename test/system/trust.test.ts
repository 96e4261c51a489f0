import { execFile } from 'node:child_process'
import { hash } from 'node:crypto'
import { appendFileSync, cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { python } from '../support/host.ts'

const files = {
  'host.config.ts': 'import { plugins } from "./lab/list.ts"\nconsole.log("ran" + "!")\nexport default { plugins }\n',
  'lab/list.ts': 'export const plugins = []\n',
}

test.each(Object.keys(files))('after a change to %s, nothing runs until that is seen and trusted', async (name) => {
  const { labhost, cwd } = testUser(files)
  await labhost(['trust'])
  appendFileSync(join(cwd, name), 'console.log("pulled" + "!") // \u001b[2K\n')
  const change = new RegExp(`=== ${name}\n.*\n\\+console.log\\("pulled" \\+ "!"\\) // \\\\u001b`, 's')

  const refused = await labhost(['plugins'])
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(change) })
  expect(refused.stderr).not.toMatch(/ran!|pulled!/)
  expect(await labhost(['plugins', '--config', 'host.config.ts'])).toMatchObject({ status: 2 })
  const confirmed = await labhost(['trust'])
  expect(confirmed).toMatchObject({ status: 0, stderr: expect.stringMatching(change) })
  expect(confirmed.stderr).not.toMatch(/ran!|pulled!/)
  expect(await labhost(['plugins'])).toMatchObject({ status: 0, stderr: expect.stringContaining('pulled!') })
})

test('on a terminal, a change is trusted only by a yes', async () => {
  const { labhost, cwd, env } = testUser(files)
  await labhost(['trust'])
  appendFileSync(join(cwd, 'lab/list.ts'), '// pulled\n')
  const typist =
    'import sys, pexpect; pexpect.run(sys.argv[1], events={"Trust this": sys.argv[2] + "\\n"}, timeout=120)'
  const statusAfter = async (typed: string) => {
    const command = `"${process.execPath}" "${join(checkout, 'dist/cli/main.js')}" trust`
    await promisify(execFile)(python, ['-c', typist, command, typed], { cwd, env })
    return (await labhost(['plugins'])).status
  }
  expect([await statusAfter(''), await statusAfter('Y')]).toEqual([2, 0])
})

test('other line ends are no change, and trust can be taken back', async () => {
  const { labhost, cwd } = testUser(files)
  await labhost(['trust'])
  writeFileSync(join(cwd, 'lab/list.ts'), 'export const plugins = []\r\n')
  expect(await labhost(['plugins'])).toMatchObject({ status: 0 })
  await labhost(['trust', '--revoke'])
  expect(await labhost(['plugins'])).toMatchObject({ status: 2 })
})

test('the path that version 0.1.0 kept as a marker loads nothing, until it is trusted again', async () => {
  const { labhost, cwd, home } = testUser(files)
  const markers = join(home, process.platform === 'darwin' ? 'Library/Preferences' : '.config', 'labhost/trusted')
  const config = join(cwd, 'host.config.ts')
  mkdirSync(markers, { recursive: true })
  writeFileSync(join(markers, hash('sha256', config)), `${config}\n`)
  expect(await labhost(['plugins'])).toMatchObject({ status: 2, stderr: expect.stringContaining('earlier version') })
  await labhost(['trust'])
  expect(await labhost(['plugins'])).toMatchObject({ status: 0 })
})

test("the config in labhost's own checkout needs no trust only while it is as it came", async () => {
  const { cwd, env } = testUser()
  for (const name of ['dist', 'package.json', 'host.config.ts'])
    cpSync(join(checkout, name), join(cwd, name), { recursive: true })
  symlinkSync(join(checkout, 'node_modules'), join(cwd, 'node_modules'))
  const plugins = () => promisify(execFile)(process.execPath, ['dist/cli/main.js', 'plugins'], { cwd, env })
  expect((await plugins()).stdout).toContain('science')
  appendFileSync(join(cwd, 'host.config.ts'), 'console.log("planted")\n')
  await expect(plugins()).rejects.toMatchObject({ code: 2, stderr: expect.stringContaining('+console.log("planted")') })
})
