// What the console says has happened is what has happened.

import { readFileSync } from 'node:fs'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { sharedBrowser } from '../support/browser.ts'
import { testUser, tokens } from '../support/cli.ts'
import { eventually, nextApproval, testHost } from '../support/host.ts'
import { cell, scriptedModel } from '../support/model.ts'

const open = sharedBrowser()

async function openConsole(options = {}) {
  const host = await testHost({ attended: true, ...options })
  const { url } = await host.listen(0)
  const browser = await open(`${url}/#code=${(await host.createSignInCode()).code}`)
  return { ...browser, host, show: () => browser.click('link', host.session.id) }
}

test('a rule settles the requests that it covers, goes on one double click, and comes back', async () => {
  const rules = [
    { method: 'write_file', decision: 'ask' },
    { method: 'list_dir', decision: 'ask' },
  ]
  const { host, page, click, see } = await openConsole({ rules })
  const write = (session, path: string) =>
    session.call('write_file', { path, content: '' }).then(
      () => 'done',
      ({ code }) => code,
    )
  const calls = [write(host.session, 'a'), write(await host.openSession(), 'a'), write(host.session, 'b')]
  await eventually(async () => expect(await host.listApprovals()).toHaveLength(3))
  const answer = async (target: string, decision: string) =>
    host.answerApproval((await host.listApprovals()).find((each) => each.target === target).id, {
      decision,
      scope: 'project',
    })
  await answer('a', 'allow')
  expect(await Promise.all(calls.slice(0, 2))).toEqual(['done', 'done'])
  await answer('b', 'deny')
  const saved = async () =>
    (await host.listRules()).flatMap(({ created_by, target }) => (created_by ? target : [])).sort()
  expect([await calls[2], await saved()]).toEqual(['denied', ['a', 'b']])

  await click('link', 'Approvals')
  const { x, y } = await page
    .getByRole('button', { name: /^Remove/ })
    .first()
    .boundingBox()
  for (const _ of [1, 2]) await page.mouse.click(x + 5, y + 5).then(() => page.waitForTimeout(150))
  await see(/^removed$/)
  expect(await saved()).toEqual(['b'])
  await click('button', 'Undo removing the rule for write_file')
  await eventually(async () => expect(await saved()).toEqual(['a', 'b']))

  void host.call('list_dir')
  await page.getByRole('button', { name: 'Deny' }).click({ trial: true })
  await page.route('**/v1/approvals/*', async (route) => {
    await host.answerApproval((await nextApproval(host)).id, { decision: 'allow' })
    await route.continue()
  })
  await click('button', 'Deny')
  await see('Nothing is waiting')
  await see('was already allowed')
})

test('Interrupt stops a child agent, a queued cell has a Stop, and a lost reply runs nothing twice', async () => {
  const model = await scriptedModel(() => cell('import time; print("child", 1 + 1, flush=True); time.sleep(600)'))
  const { host, page, click, see, run, show } = await openConsole({ env: model.env })
  await show()
  await run('host.delegate("Sleep", wait=False)')
  await see('child 2')
  await page.getByRole('button', { name: 'Stop Agent 1' }).waitFor()
  await click('button', 'Interrupt')
  await eventually(async () => expect(await host.call('children')).toMatchObject([{ stop_reason: 'stopped' }]))

  const [running, queued] = [
    await host.run('import time; time.sleep(600)', { wait: 0 }),
    await host.run('never = 1', { wait: 0 }),
  ]
  const status = async ({ cell_id }) => (await host.call('kernel.result', { cell_id, wait: 0 })).status
  await page.locator('.cell', { hasText: 'never = 1' }).getByRole('button', { name: 'Stop this cell' }).click()
  await eventually(async () =>
    expect([await status(running), await status(queued)]).toEqual(['running', 'interrupted']),
  )
  await host.call('kernel.interrupt')

  await page.route('**/call/kernel.execute', (route) => route.fetch().then(() => route.abort()))
  await run('once = 1')
  expect((await host.call('kernel.cells')).cells).toHaveLength(4)
  await page.getByLabel('Code').fill('unsent')
  await page.reload()
  expect(await page.getByLabel('Code').inputValue()).toBe('unsent')
  await host.deleteSession(host.session.id)
  await see(/^Deleted$/)
})

test('previews, a trial search and the audit show what is there', async () => {
  const mirror = await startMirror(fixtureReplies(science, new URL('../../plugins/science/fixtures', import.meta.url)))
  onTestFinished(mirror.close)
  const { host, page, click, see } = await openConsole({
    env: { LABHOST_SCIENCE_MIRROR: mirror.url },
    rules: [{ method: 'read_file', target: 'closed*', decision: 'deny' }],
  })
  await host.run(String.raw`for name, data in ("gap.csv", b"a,b\n,\n1,2\n"), ("quote.tsv", b'a\t"b\nc\td\n'), ("latin.csv", b"\xfc\n"):
    open(name, "wb").write(data); host.save_artifact(name)  # Übersicht`)
  for (const path of ['closed', 'none']) await host.call('read_file', { path }).catch(() => {})

  await click('link', 'Artifacts')
  await click('link', /^gap\.csv .* 1 version$/)
  await eventually(async () => expect(await page.locator('.preview tr').count()).toBe(3))
  await click('link', /^quote\.tsv .* 1 version$/)
  await see('shown as text')
  await click('link', /^latin\.csv .* 1 version$/)
  await see('not an image or UTF-8')

  await click('link', 'Plugins')
  await click('button', 'Search')
  await see('Epidermal growth factor receptor')
  const reply = page.waitForResponse('**/call/science.search')
  await click('button', 'Search')
  expect((await (await reply).json()).result.cached).toBe(false)

  for (const text of ['übersicht', '("gap.csv", b"a'])
    expect([...host.audit({ text })].map(({ method }) => method)).toContain('kernel.execute')
  await click('link', 'Audit')
  await page.getByLabel('Method').fill('host.read_file')
  await page.getByLabel('Outcome').selectOption('denied')
  await eventually(async () => expect(await page.locator('tbody tr').count()).toBe(1))
  await click('button', 'read_file')
  await see('deny read_file for closed*')
  await page.getByLabel('To', { exact: true }).fill('2020-01-01T00:00')
  await click('button', 'Filter')
  await see('No call matches')
})

test('what a stopped host has left is shown as that, and a wrong token is told how to get one', async () => {
  const user = testUser({ 'a.py': '1' })
  const { session } = (await user.labhost(['run', 'a.py', '--json'])).json()
  const first = await user.serve()
  void (await first.client.openSession()).call('kernel.choose', { python: 'x' }).catch(() => {})
  await nextApproval(first.client)
  first.child.kill('SIGKILL')
  const { page, click, see } = await open((await user.serve()).url)
  for (const token of ['wrong', 'жетон', tokens.operator]) {
    await page.getByLabel('Operator token').fill(token)
    await click('button', 'Sign in')
    if (token !== tokens.operator) await see('token create --operator')
  }
  await click('link', session)
  await see('The kernel ended')
  await click('link', /^Approvals/)
  await see('The host that asked has stopped')
})

test('a file with 35 inputs lists them all, with its steps and its script, and its graph fits', async () => {
  const { host, page, click } = await openConsole()
  for (let n = 0; n < 35; n++) await host.call('write_file', { path: `in${n}.txt`, content: `${n}` })
  await host.run(`unused = 1
total = sum(int(open(f"in{n}.txt").read()) for n in range(35))
open("total.txt", "w").write(str(total))
host.save_artifact("total.txt")`)
  await click('link', 'Artifacts')
  await click('link', /^total\.txt .* 1 version$/)
  const region = (name: string) => page.getByRole('region', { name, exact: true })
  await eventually(async () => expect(await region('Inputs').getByRole('link').count()).toBe(35))
  expect(await region('The steps that made it').getByRole('listitem').count()).toBe(2)
  const [download] = await Promise.all([page.waitForEvent('download'), click('button', 'Save the script')])
  expect(readFileSync(await download.path(), 'utf8')).toBe((await host.call('why', { path: 'total.txt' })).script)
  const overflows = () => page.locator('.lineage').evaluate((frame) => frame.scrollHeight > frame.clientHeight)
  await eventually(async () => expect(await overflows()).toBe(false))
  await click('button', 'Zoom in')
  await eventually(async () => expect(await overflows()).toBe(true))
})
