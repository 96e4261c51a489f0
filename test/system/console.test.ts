import { readFileSync } from 'node:fs'
import { createHost } from 'labhost'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { consoleOpener, sharedBrowser } from '../support/browser.ts'
import { testUser, tokens } from '../support/cli.ts'
import { eventually, python, tempFolder } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { requester } from '../support/requests.ts'

const open = sharedBrowser()

const openSession = consoleOpener(open)

test('an operator signs in, plots, approves a command, follows the lineage and finds the audit row', async () => {
  const mirror = await startMirror(fixtureReplies(science, new URL('../../plugins/science/fixtures', import.meta.url)))
  onTestFinished(mirror.close)
  const user = testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
  const { url, output } = await user.serve()
  const link = await user.labhost(['console', '--url', url], { LABHOST_OPERATOR_TOKEN: tokens.operator })
  expect(output.stdout + output.stderr).not.toContain('code=')
  const { page, requests, click, see, run } = await open(link.stdout.trim())
  await page.getByLabel('Name').fill('study')
  await page.keyboard.press('Enter')

  await run(`import matplotlib.pyplot as plt, pandas as pd
host.plan_create("A look at EGFR", ["Plot it"])
found = host.science.search("uniprot", "gene:EGFR")
plt.plot([1, 4, len(found["results"])]); plt.savefig("fig.png"); host.save_artifact("fig.png")
pd.DataFrame({"gene": ["EGFR"]})`)
  await page.frameLocator('iframe').getByRole('cell', { name: 'EGFR' }).waitFor()
  await eventually(async () =>
    expect(await page.locator('.figure').evaluate((img) => img.naturalWidth)).toBeGreaterThan(300),
  )
  await page.getByLabel('Host calls').getByText('science.search').waitFor()
  await page.getByRole('region', { name: 'Plan' }).getByText('Plot it').waitFor()
  await page.getByText('Variables', { exact: true }).click()
  await page.getByRole('region', { name: 'Kernel' }).getByText('found', { exact: true }).waitFor()

  await run('print(host.bash("echo $((6 * 7)) approved")["stdout"])')
  await click('link', /^Approvals\s*1$/)
  await see('From cell 2')
  await page.getByLabel('Scope').selectOption('session')
  await click('button', 'Allow')
  await click('button', 'Remove the rule for bash')
  await see(/^removed$/)
  await page.goBack()
  await see('42 approved')

  await click('link', 'Artifacts')
  await click('link', /^fig\.png .* 1 version$/)
  const lineage = page.getByRole('region', { name: 'Lineage' })
  await lineage.getByText('Response from uniprot').click()
  expect(await page.evaluate(() => document.activeElement.textContent)).toMatch(/gene:EGFR.*SHA-256 [0-9a-f]{64}/s)
  expect(await lineage.locator('.edge').count()).toBe(2)
  const [download] = await Promise.all([page.waitForEvent('download'), click('button', 'Download')])
  expect(readFileSync(await download.path(), 'latin1')).toMatch(/^\x89PNG.*IEND/s)

  await click('link', 'Audit')
  await page.getByLabel('Target or arguments').fill('APPROVED')
  await page.getByLabel('Method').fill('Bash')
  await page.keyboard.press('Enter')
  await page.getByRole('button', { name: 'save_artifact' }).waitFor({ state: 'detached' })
  await click('button', 'bash')
  await see(/^ask_\w+$/)

  await click('link', 'Plugins')
  await page.getByRole('row', { name: /^science active/ }).waitFor()

  expect(requests.filter((each) => /^http/.test(each) && !each.startsWith(url))).toEqual([])
  const second = await open(link.stdout.trim())
  await second.see('A link works once')
  await second.page.getByLabel('Operator token').fill(tokens.agent)
  await second.click('button', 'Sign in')
  await second.see('This is an agent token')
  await click('button', 'Sign out')
  await see('Sign in to labhost')
})

test('"labhost console" watches a session of "labhost mcp", answers its approval, and runs code in it', async () => {
  const user = testUser()
  const { output } = user.start(['console'])
  const agent = await mcpOverStdio(user)
  const code = 'print("so far", 1 + 1, flush=True)\nprint(host.bash("echo $((6 * 7))")["stdout"])'
  const waiting = await agent.run(code)
  expect(waiting.text).not.toContain('code=')
  const { page, click, see, run } = await open(await eventually(() => /http:\S+/.exec(output.stdout)[0]))

  await page
    .getByRole('row', { name: /labhost mcp/ })
    .getByRole('link')
    .click()
  await see('so far 2')
  await click('button', 'Allow')
  await see(/so far 2\s+42/)
  expect((await agent.tool('get_cell', { cell_id: waiting.data.cell_id })).text).toContain('so far 2\n42')
  await run('cutoff = 0.05')
  expect((await agent.run('cutoff')).text).toMatch(/Someone else.*changed: cutoff[\s\S]*0\.05/)
})

test('text streams, a cell is interrupted, and an interpreter is chosen', async () => {
  const { page, click, see, run, show } = await openSession({
    plugins: [],
    env: { LABHOST_KERNEL_PYTHON: '', PYTHON: python },
  })
  await show()
  await run('import time\nprint("step", 1 + 1, flush=True)\ntime.sleep(600)')
  await see('step 2')
  await click('button', 'Interrupt')
  await see(/^interrupted$/)

  await page.getByText('Environment', { exact: true }).click()
  await page.getByLabel('Path of a Python').fill(python)
  await click('button', 'Use')
  await see(/Python 3\S+ is chosen/)
  page.once('dialog', (dialog) => dialog.accept())
  await click('button', 'Restart the kernel')
  await see('variables lost')
})

test('the keyboard alone runs a cell, approves it and opens its artifact, with the focus in sight', async () => {
  const { host, page, see } = await openSession()
  async function tabTo(role: 'link' | 'button' | 'textbox', name: string | RegExp) {
    const wanted = page.getByRole(role, { name, exact: true }).first()
    for (let presses = 0; !(await wanted.evaluate((each) => each === document.activeElement)); presses++) {
      expect(presses, `presses of Tab to reach ${name}`).toBeLessThan(60)
      await page.keyboard.press('Tab')
    }
  }
  async function press(role: 'link' | 'button', name: string | RegExp) {
    await tabTo(role, name)
    expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).toBe('solid')
    await page.keyboard.press('Enter')
  }

  await press('link', host.session.id)
  await tabTo('textbox', 'Code')
  await page.keyboard.type('host.bash("echo $((6 * 7)) > a.txt"); host.save_artifact("a.txt"); print("saved", 1 + 1)')
  await page.keyboard.press('Shift+Enter')
  await press('button', 'Allow')
  await see('saved 2')
  await press('link', 'Artifacts')
  await press('link', /^a\.txt .* 1 version$/)
  await see(/^42\s*$/)
  await press('link', 'Audit')
  await press('button', 'bash')
  await see(/^ask_\w+$/)
})

test('markup in outputs, names and approvals stays inert', async () => {
  const outside = await loopbackServer()
  const { host, page, click, see, show } = await openSession()
  const script = `top.owned = 1; fetch('${outside.url}')`
  const markup = `<img src=x onerror="${script}"><script>${script}</script>`
  const html = `<b>inert</b>${markup}<img src="${outside.url}"><meta http-equiv="refresh" content="0;${outside.url}">
    <style>@import "${outside.url}"; body { display: block; background: url(${outside.url}) }</style>`
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="${script}"><image href="${outside.url}"/></svg>`
  const name = '<img src=x onerror=top.owned=1>'
  await host.openSession({ name })
  await host.run(`markup, html, svg, name = ${JSON.stringify([markup, html, svg, name])}
print(markup)
for bundle in {"text/html": html}, {"text/markdown": html}, {"image/svg+xml": svg}, {"application/javascript": markup}:
    display(bundle, raw=True)
host.plan_create(markup, [markup])
for path, text in (name + ".html", html), ("a.svg", svg), ("a.csv", name):
    open(path, "w").write(text); host.save_artifact(path)`)
  await host.run(`host.bash("echo '${name}' \\u202e")`, { wait: 0 })

  await see(name)
  await show()
  await page.getByRole('article', { name: 'Request for bash' }).getByText(`echo '${name}' \\u{202e}`).waitFor()
  await click('button', 'Deny')
  await page.getByRole('region', { name: 'Plan' }).getByText(markup).first().waitFor()
  for (const index of [0, 1]) await page.frameLocator('iframe').nth(index).getByText('inert').waitFor()
  await see('cannot show application/javascript')
  // The sandbox must hold even for a script that the cleaning had missed.
  await page
    .locator('iframe')
    .first()
    .evaluate((frame, content) => {
      frame.srcdoc = content
      return new Promise((resolve) => frame.addEventListener('load', () => resolve(null)))
    }, html)
  expect(await page.locator('iframe').first().getAttribute('sandbox')).not.toContain('scripts')

  await click('link', 'Artifacts')
  await page.getByRole('cell', { name }).waitFor()
  await click('link', /^a\.svg .* 1 version$/)
  await page.getByRole('img', { name: 'a.svg' }).waitFor()
  await click('link', /^<img.* 1 version$/)
  await page.frameLocator('iframe').getByText('inert').waitFor()
  await click('link', 'Audit')
  await see(`${name}.html`)
  expect([await page.evaluate(() => window.owned), outside.requests]).toEqual([undefined, []])
})

test('after a host is killed and started again, the page asks for a new sign-in, and catches up', async () => {
  const user = testUser()
  const first = await user.serve()
  const session = await first.client.openSession({ name: 'study' })
  const { page, click, see, run } = await open(first.url)
  const signIn = async () => {
    await page.getByLabel('Operator token').fill(tokens.operator)
    await page.keyboard.press('Enter')
  }
  await signIn()
  await click('link', 'study')
  await run('import time; print("before", 1 + 1, flush=True); time.sleep(600)')
  await see('before 2')

  first.child.kill('SIGKILL')
  await see('The host is not answering')
  await user.labhost(['call', 'kernel.execute', '{"code": "print(\\"meanwhile\\", 1 + 2)"}', '--session', session.id])
  await user.serve(['--port', new URL(first.url).port])
  await see('Your sign-in has ended')
  await signIn()
  await see('meanwhile 3')
  await see(/^lost$/)
  await run('print("after", 2 + 2)')
  await see('after 4')
  expect(await page.locator('.cell').count()).toBe(3)
  expect(await page.getByText('The host is not answering').count()).toBe(0)
})

test("a member of a team is shown their own sessions and audit rows, and nobody else's", async () => {
  const config = { team: { users: { analyst: {} } }, dataDir: tempFolder(), plugins: [] }
  const host = await createHost(config, { serving: true, env: { ...process.env, LABHOST_KERNEL_PYTHON: python } })
  onTestFinished(() => host.close())
  const theirs = await host.openSession()
  const { url } = await host.listen(0)
  const member = requester(url, host.createToken({ kind: 'operator', user: 'analyst' }).token)
  const own = await member.post('/v1/sessions')
  await member.post(`/v1/sessions/${own.id}/call/kernel.cells`)
  await theirs.call('kernel.cells')

  expect((await member.get('/v1/audit')).rows).toMatchObject([{ session_id: own.id }])
  expect((await member.get(`/v1/audit?session=${theirs.id}`)).rows).toEqual([])
  const missing = { error: { message: expect.stringContaining('No session has') } }
  expect(await member.get(`/v1/sessions/${theirs.id}/timeline`)).toMatchObject(missing)
  expect(await member.post(`/v1/views/kernel.cell?session=${theirs.id}`, { cell_id: 'x' })).toMatchObject(missing)
})

test('a session of 2,000 cells opens and scrolls without loading them all', async () => {
  const { host, page, requests, click, see, show } = await openSession({ plugins: [] })
  for (let done = 0; done < 2000; done += 500)
    await Promise.all(Array.from({ length: 500 }, (_, index) => host.run(`"result ${done + index + 1}"`)))
  const asked = (route: string) => requests.filter((each) => each.includes(route)).length
  /** The numbers of the cells that are wholly in view, once all of those have loaded. */
  const inView = () =>
    eventually(() =>
      page.getByRole('feed').evaluate((feed) => {
        const { top, bottom } = feed.getBoundingClientRect()
        return [...feed.querySelectorAll('.cell')]
          .filter((cell) => cell.getBoundingClientRect().top >= top && cell.getBoundingClientRect().bottom <= bottom)
          .map((cell) => Number(/result (\d+)/.exec(cell.textContent)[1]))
      }),
    )
  async function scroll(pixels: number) {
    const [before] = await inView()
    await page.mouse.wheel(0, pixels)
    await eventually(async () => expect((await inView())[0]).not.toBe(before))
    return inView()
  }

  await show()
  await see('result 2000')
  expect([asked('/timeline'), (await inView()).at(-1)]).toEqual([1, 2000])
  expect(asked('kernel.cell')).toBeLessThan(30)

  await page.getByRole('feed').hover()
  let [first] = await inView()
  while (first > 1880) {
    const seen = await scroll(-1500)
    expect(seen).toEqual(seen.map((_, index) => seen[0] + index))
    expect(first - seen[0], 'cells passed in one turn of the wheel').toSatisfy((passed) => passed > 0 && passed < 25)
    first = seen[0]
  }
  expect(await page.locator('.entry').count()).toBe(60)
  expect(asked('kernel.cell')).toBeLessThan(200)
  expect(asked('/timeline')).toBeLessThan(8)

  const place = await scroll(300)
  await host.run('"result 2001"')
  expect(await inView()).toEqual(place)
  await click('button', 'Jump to the latest')
  await eventually(async () => expect((await inView()).at(-1)).toBe(2001))
  expect([...host.audit({ method: 'kernel.cell' })].length).toBeLessThanOrEqual(2)
})
