import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { variableNames } from '../../cli/clients/variables.ts'
import { checkout, testUser } from '../support/cli.ts'
import { eventually, tempFolder } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'

const manual = (page: string) => readFileSync(join(checkout, 'docs', page), 'utf8')

/** Codex gives a server these variables, and those that its config names. */
function asCodexStarts(user: ReturnType<typeof testUser>) {
  const always = ['HOME', 'LOGNAME', 'PATH', 'SHELL', 'USER', 'LANG', 'LC_ALL', 'TERM', 'TMPDIR', 'TZ']
  const env = Object.fromEntries(
    Object.entries(user.env).filter(([name]) => [...always, ...variableNames].includes(name)),
  )
  return { ...user, env } as typeof user
}

test('the entry for Codex passes on the settings, keys, proxies and the SSH agent', () => {
  const settings = ['reference/settings.md', 'databases.md', 'models.md'].flatMap((page) =>
    manual(page).match(/\bLABHOST_(?!OPERATOR_TOKEN)\w+|\b[A-Z_]+_API_KEY\b/g),
  )
  const wanted = Object.fromEntries(
    [...settings, 'HTTPS_PROXY', 'NO_PROXY', 'SSH_AUTH_SOCK'].map((name) => [name, 'x']),
  )
  expect(asCodexStarts(testUser({}, wanted)).env).toMatchObject(wanted)
})

test("the instructions' own lines lead to a result that is traced, verified and replayed", async () => {
  const mirror = await startMirror(fixtureReplies(science, join(checkout, 'plugins/science/fixtures')))
  onTestFinished(() => mirror.close())
  const user = testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
  const { client, run, call } = await mcpOverStdio(asCodexStarts(user))
  const instructions = client.getInstructions() ?? ''
  const taught = (line: RegExp) => line.exec(instructions)?.[0] ?? expect.fail(`The instructions lack ${line}.`)
  async function ran(code: string) {
    const { text } = await run(code)
    expect(text).toMatch(/^status: ok/)
    return text
  }

  await ran(taught(/hits = .*/))
  await ran(`n = len(df); df.to_csv("out.csv"); ${taught(/v = host\.save_artifact\(.*?\)/)}`)
  expect(await ran(taught(/host\.why\(.*?\)/))).toMatch(/uniprot.*sha256/s)
  expect(await ran(taught(/host\.submit_output\(.*\)/))).toContain("'verified': True")
  const crate = /'path': '(.*?)'/.exec(await ran(taught(/host\.session_export\(.*?\)/)))?.[1] ?? ''
  await mirror.close()
  const replayed = await user.labhost(['replay', crate])
  expect(replayed).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/identical.*out\.csv|out\.csv.*identical/),
  })

  const { methods } = await call('capabilities')
  expect(methods).toEqual(expect.arrayContaining(instructions.match(/(?<=\bhost\.)[a-z_.]*[a-z]/g) ?? []))
})

test('a first cell says what is being built while it waits', async () => {
  const tools = tempFolder({ uv: '#!/bin/sh\nexec /bin/sleep 600\n' })
  chmodSync(join(tools, 'uv'), 0o755)
  const user = testUser(
    {},
    { LABHOST_KERNEL_PYTHON: undefined, PATH: `${tools}:/usr/bin:/bin`, VIRTUAL_ENV: undefined },
  )
  const { run, tool } = await mcpOverStdio(user)
  await run('1', { wait: 0 })
  await eventually(async () =>
    expect((await tool('get_cell', { wait: 1 })).text).toMatch(
      /^status: queued.*builds a Python environment with ipykernel/s,
    ),
  )
})
