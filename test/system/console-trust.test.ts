// "Can I trust this figure?"

import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { consoleOpener, sharedBrowser } from '../support/browser.ts'
import { testUser } from '../support/cli.ts'
import { eventually } from '../support/host.ts'

const open = sharedBrowser()
const openConsole = consoleOpener(open)

test('35 inputs are listed and drawn as one group, and the page says which have changed', async () => {
  const { host, page, click, see } = await openConsole()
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

  await click('button', '*.txt 35 alike')
  await eventually(async () => expect(await page.locator('.node').count()).toBe(36))
  const overflows = () => page.locator('.lineage').evaluate((frame) => frame.scrollWidth > frame.clientWidth + 1)
  await eventually(async () => expect(await overflows()).toBe(false))
  await click('button', 'Zoom in')
  await eventually(async () => expect(await overflows()).toBe(true))

  await see('Nothing: the file and its recorded inputs are as they were')
  writeFileSync(join(host.workspace, 'in1.txt'), '1')
  writeFileSync(join(host.workspace, 'in2.txt'), '7')
  rmSync(join(host.workspace, 'in3.txt'))
  await click('button', 'Check again')
  await see('in3.txt is gone')
  const changes = await region('What has changed since').getByRole('listitem').allInnerTexts()
  expect(changes.toSorted()).toEqual(['in2.txt has other bytes now.', 'in3.txt is gone from the workspace.'])

  await host.call('write_file', { path: 'total.txt', content: 'typed' })
  const { version_id } = await host.call('save_artifact', { path: 'total.txt' })
  await page.getByLabel('Version').focus()
  await page.getByLabel('Version').selectOption(version_id)
  await region('What is not known').getByText('No cell wrote these bytes').waitFor()
  expect(await page.evaluate(() => document.activeElement.ariaLabel)).toBe('Version')
})

test("a gallery has the figures of all a project's sessions, and one click gives the crate of an old version", async () => {
  const plot = (name: string, values: string) =>
    `plt.figure(); plt.plot(${values}); plt.savefig("${name}"); host.save_artifact("${name}")\n`
  const begin = 'import matplotlib.pyplot as plt\n'
  const user = testUser({
    'counts.csv': 'gene;count\nTP53;1,5\n',
    'first.py': `${begin}${plot('a.png', '[1, 2]')}# %%\n${plot('a.png', '[4242, 2]')}host.save_artifact("counts.csv")`,
    'second.py': begin + plot('b.png', '[3, 1]'),
  })
  for (const file of ['first.py', 'second.py']) expect((await user.labhost(['run', file])).status).toBe(0)
  const { output } = user.start(['console'])
  const { page, click, see } = await open(await eventually(() => /http:\S+/.exec(output.stdout)[0]))
  await click('link', 'Artifacts')
  await click('link', /^counts\.csv .* 1 version$/)
  await page.getByRole('cell', { name: '1,5', exact: true }).waitFor()
  await click('link', 'Gallery')
  const widths = () => page.locator('.gallery img').evaluateAll((images) => images.map((each) => each.naturalWidth))
  await eventually(async () => expect(await widths()).toEqual([640, 640]))

  await click('link', /^a\.png .* 2 versions$/)
  await page.getByLabel('Version').selectOption({ index: 1 })
  await see('a.png has other bytes now')
  const [download] = await Promise.all([page.waitForEvent('download'), click('button', 'Save its crate')])
  const report = (await user.labhost(['replay', await download.path(), '--json'])).json()
  expect(report).toMatchObject({ status: 'identical', files: [{ path: 'a.png', status: 'identical' }], cells: [{}] })
  const { sessions } = (await user.labhost(['sessions', '--json'])).json()
  expect(sessions.map(({ owner }) => owner)).toEqual([null, null])
})
