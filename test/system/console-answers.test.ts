// What the console says has happened is what has happened.

import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { consoleOpener, sharedBrowser } from '../support/browser.ts'
import { testUser, tokens } from '../support/cli.ts'
import { eventually, nextApproval } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { cell, scriptedModel, submit } from '../support/model.ts'
import { requester } from '../support/requests.ts'

const open = sharedBrowser()

const openConsole = consoleOpener(open)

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
  expect(await page.evaluate(() => document.activeElement.className)).toContain('requests')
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
  expect(await page.getByLabel('Code').innerText()).toBe('unsent')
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

  await click('link', 'Databases')
  await click('link', 'uniprot')
  await click('button', 'Ask the database')
  await see('Epidermal growth factor receptor')
  const reply = page.waitForResponse('**/call/science.run')
  await click('button', 'Ask the database')
  expect((await (await reply).json()).result.cached).toBe(false)

  for (const text of ['übersicht', '("gap.csv", b"a'])
    expect([...host.audit({ text })].map(({ method }) => method)).toContain('kernel.execute')
  await click('link', 'Audit')
  await page.getByLabel('Method').fill('host.read_file')
  await page.getByLabel('Outcome').selectOption('denied')
  await eventually(async () => expect(await page.locator('tbody tr').count()).toBe(1))
  await click('button', 'read_file')
  await see('denied by the rule {"method":"read_file","target":"closed*"}')
  await page.getByLabel('To', { exact: true }).fill('2020-01-01T00:00')
  await page.getByLabel('Caller').fill('local')
  await page.keyboard.press('Enter')
  await see('No call matches')
  expect(await page.evaluate(() => document.activeElement.name)).toBe('caller')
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

test("another process's rules are listed with their origin, and Remove is in reach on a phone", async () => {
  const user = testUser({ 'agent.config.ts': "export default { rules: [{ method: 'web_*', decision: 'deny' }] }" })
  const { url } = await user.serve()
  const agent = await mcpOverStdio(user, ['--config', 'agent.config.ts'])
  await agent.tool('open_session', { name: 'study' })
  const rule = {
    scope: 'global',
    scope_id: null,
    method: 'bash',
    target: 'a long command '.repeat(9),
    decision: 'allow',
  }
  expect(await requester(url, tokens.operator).post('/v1/rules', rule)).toMatchObject({ status: 200 })
  const { page, click, see } = await open(url, { viewport: { width: 360, height: 700 } })
  await page.getByLabel('Operator token').fill(tokens.operator)
  await click('button', 'Sign in')
  await click('link', 'Approvals')
  await page.getByRole('row', { name: /deny web_\*.*the config of labhost mcp \(pid/ }).waitFor()
  const { x, width } = await page.getByRole('button', { name: /^Remove/ }).boundingBox()
  expect(x + width).toBeLessThan(360)

  const create = async (name: string) => {
    await click('link', 'Sessions')
    await page.getByLabel('Name').fill(name)
    await click('button', 'New session')
  }
  await create('twice')
  await see('Nothing has run yet')
  expect(await page.getByText('already had that name').count()).toBe(0)
  await create('twice')
  await see('already had that name')
  await create('x'.repeat(201))
  expect(await page.getByRole('alert').innerText()).toMatch(/^(?!POST).*name/)
})

test('grandchildren are listed, named where they ask, and stopped; results and plans are in plain sight', async () => {
  const model = await scriptedModel(({ task }) => {
    if (task.includes('Dig')) return cell('host.bash("true")')
    return task.includes('Lead') ? cell('host.delegate("Dig")') : submit({ rows: 4242 })
  })
  const { host, page, click, see, run, show } = await openConsole({ env: model.env })
  await show()
  await run('host.delegate("Count"); host.delegate("Lead", wait=False);')
  await see('Asked by the child agent Agent 2.1')
  await see('"rows": 4242')
  const lines = await page.locator('.entry > .aside, .entry > .calls').allInnerTexts()
  expect(lines.slice(1).map((line) => line.split(/\s+/, 3).join(' '))).toEqual([
    ...['started', 'llm', 'submit_output', 'submitted', 'ended:'].map((word) => `Agent 1 ${word}`),
    ...['2 started', '2 llm', '2.1 started', '2.1 llm'].map((words) => `Agent ${words}`),
  ])
  await click('button', 'Stop Agent 2.1')
  await see('Agent 2.1: failed')
  await host.call('stop_child', { child_id: (await host.call('children'))[1].child_id })

  const { steps } = await host.call('plan_create', { title: 'A plan', steps: ['First', 'Second'] })
  await host.call('plan_update', { step_id: steps[0].id, status: 'skipped' })
  await see('First (skipped)')
})

test('a canary that runs is remembered, and its history stands beside each operation', async () => {
  const replies = fixtureReplies(science, new URL('../../plugins/science/fixtures', import.meta.url))
  const mirror = await startMirror(replies)
  onTestFinished(mirror.close)
  const { page, click, see } = await openConsole({
    env: { LABHOST_SCIENCE_MIRROR: mirror.url },
    options: { science: { requestsPerSecond: { '*': 1000 } } },
  })
  let release = () => {}
  const held = new Promise((resolve) => {
    release = resolve
  })
  await page.route('**/call/science.canary', (route) => held.then(() => route.continue()))
  await click('link', 'Databases')
  await click('link', 'map_ids')
  await click('button', 'Run the canary')
  await click('link', 'Audit')
  await page.goBack()
  await see('Checking…')
  release()
  await page.getByRole('link', { name: /^map_ids ok at/ }).waitFor()

  await page.getByRole('textbox', { name: 'ids' }).fill('TP53;\nNOT_A_GENE ,')
  const sent = page.waitForRequest('**/call/science.run')
  await click('button', 'Ask the database')
  expect((await sent).postDataJSON()).toMatchObject({ database: 'mygene', input: { ids: ['TP53', 'NOT_A_GENE'] } })
  await page
    .getByRole('region', { name: 'map_ids' })
    .getByText(/^[0-9a-f]{64}$/)
    .waitFor()
})
