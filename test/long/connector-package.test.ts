import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { printed, tempFolder } from '../support/host.ts'
import { installLabhost, npm } from '../support/install.ts'

const config = `
import { defineConfig } from 'labhost'
import { bundled } from 'labhost/plugins'
import connector from 'labhost-papers'

export default defineConfig({ plugins: [...bundled, connector] })
`

const work = { DOI: '10.1038/171737A0', title: ['From the mirror'], author: [{ family: 'Franklin' }] }

test('a scaffolded connector works beside a packed labhost, with no change to either', async () => {
  const body = JSON.stringify({ message: { 'total-results': 1, items: [work] } })
  const mirror = await startMirror(({ url }) => (url.host === 'api.crossref.org' ? { body } : undefined))
  onTestFinished(() => mirror.close())
  const { folder, labhost } = await installLabhost()
  async function succeed(...args: string[]) {
    const { status, stdout, stderr } = await labhost(args, { LABHOST_SCIENCE_MIRROR: mirror.url })
    expect(status, stderr).toBe(0)
    return stdout
  }

  const source = join(tempFolder(), 'papers')
  await succeed('plugin', 'new', source, '--code')
  await npm(['install'], source)
  expect((await npm(['test'], source)).stdout).toMatch(/pass 2\b/)

  const packed = tempFolder()
  await npm(['pack', '--pack-destination', packed], source)
  await npm(['install', join(packed, readdirSync(packed)[0])], folder)
  writeFileSync(join(folder, 'host.config.ts'), config)
  writeFileSync(join(folder, 'search.py'), 'print(host.science.search("papers", "helix")["results"][0]["title"])')
  await succeed('trust')

  expect(printed(JSON.parse(await succeed('run', 'search.py', '--json')).cells[0])).toBe('From the mirror\n')
  const { connectors } = JSON.parse(await succeed('canary', 'papers', '--json'))
  expect(connectors).toMatchObject([{ id: 'papers', status: 'ok' }])
  expect(await succeed('plugins')).toMatch(/^papers +papers +- +on +ok, /m)
})
