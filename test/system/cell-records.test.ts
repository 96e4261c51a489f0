import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import { bundled } from 'labhost/plugins'
import { expect, test } from 'vitest'
import { eventually, noticeKinds, testHost } from '../support/host.ts'

const secret = 'Zq7-typed-Xw93kd0LmPa'

function spilled(dataDir: string) {
  const entries = readdirSync(join(dataDir, 'sessions'), { recursive: true, withFileTypes: true })
  const files = entries.filter((entry) => entry.isFile() && entry.parentPath.includes('/cells/'))
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'))
}

const smallCells = { options: { kernel: { maxTextChars: 1000, maxRichChars: 1000 } }, unattendedApproval: 'allow' }

test('a secret is masked in output that was spilled before it was known', async () => {
  const host = await testHost(smallCells)
  await host.run(`print("${secret} " * 100_000); display({"text/html": "<p>${secret}</p>" * 100_000}, raw=True)`)
  await host.call('credentials.set', { name: 'KEY', value: secret })
  const expected = ['<p>[redacted]</p>'.repeat(100_000), `${'[redacted] '.repeat(100_000)}\n`]
  expect(
    spilled(host.settings.dataDir)
      .map((text) => expected.indexOf(text))
      .sort(),
  ).toEqual([0, 1])
})

test('and in that of a running cell, which has printed half of it', async () => {
  const host = await testHost(smallCells)
  const code = `import os, time
print("${secret}" + "." * 2000 + "${secret.slice(0, 9)}", end="", flush=True)
while not os.path.exists("go"): time.sleep(0.02)
print("${secret.slice(9)}")
display({"text/html": "${secret}" * 200_000}, raw=True)`
  const { cell_id } = await host.run(code, { wait: 0 })
  await eventually(() => expect(spilled(host.settings.dataDir)).toEqual([expect.stringMatching(/\.Zq7-typed$/)]))
  await host.call('credentials.set', { name: 'KEY', value: secret })
  expect(spilled(host.settings.dataDir)[0]).not.toContain(secret)
  writeFileSync(join(host.workspace, 'go'), '')
  await host.call('kernel.result', { cell_id })
  const expected = ['[redacted]'.repeat(200_000), `[redacted]${'.'.repeat(2000)}[redacted]\n`]
  expect(
    spilled(host.settings.dataDir)
      .map((text) => expected.indexOf(text))
      .sort(),
  ).toEqual([0, 1])
})

test('notices past the limit are counted, and hide none of another kind', async () => {
  const input = z.strictObject({ kind: z.string(), message: z.string() })
  const policy = { effect: 'read', default: 'allow' } as const
  const warn = defineMethod({ name: 'warn', summary: 'Gives a notice.', input, output: z.null(), policy })
  const activate = () => ({ warn: ({ kind, message }, call) => call.notice(kind, message) ?? null })
  const host = await testHost({
    plugins: [...bundled, definePlugin({ id: 'warner', apiVersion: 1, methods: { warn }, activate })],
  })
  await host.run('1')
  const cell = await host.run('for n in [*range(130), 129]: host.warn("many", str(n))\nhost.warn("rare", "Mind this.")')
  expect(noticeKinds(cell)).toEqual([...Array(100).fill('many'), 'rare', 'notices_dropped'])
  expect(cell.notices.at(-1)?.message).toMatch(/^30 more/)
})
