import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { tempFolder } from '../support/host.ts'
import { npm } from '../support/install.ts'

const released = '81e74000da02535a6302b4d24e2321f58709b97b'

const files = {
  'counts.csv': 'gene,n\nTP53,4\nEGFR,3\n',
  'analysis.py': `
import pandas as pd
title = host.science.search("papers", "helix")["results"][0]["title"]
open("total.txt", "w").write(f"{title}: {pd.read_csv('counts.csv').n.sum()}")
host.save_artifact("total.txt")
host.session_create_checkpoint("Counted")
`,
  'papers.config.ts': `
import { defineConfig } from 'labhost'
import { bundled } from 'labhost/plugins'
import papers from './papers/index.ts'

export default defineConfig({ plugins: [...bundled, papers] })
`,
}

const work = { DOI: '10.1038/171737A0', title: ['From the mirror'], author: [{ family: 'Franklin' }] }

async function buildReleased() {
  const clone = tempFolder()
  execFileSync('git', ['clone', '--quiet', checkout, clone])
  execFileSync('git', ['checkout', '--quiet', released], { cwd: clone })
  await npm(['start', '--', '--version'], clone)
  return clone
}

test('a data folder, a crate and a connector that 0.1.0 itself has made all still work', async () => {
  const body = JSON.stringify({ message: { 'total-results': 1, items: [work] } })
  const mirror = await startMirror(({ url }) => (url.host === 'api.crossref.org' ? { body } : undefined))
  onTestFinished(() => mirror.close())
  const old = testUser(files, { LABHOST_SCIENCE_MIRROR: mirror.url }, [], await buildReleased())
  const current = testUser({}, old.env)
  const at = (name: string) => join(old.cwd, name)
  const as =
    (user) =>
    async (...args: string[]) => {
      const ran = await user.labhost(args)
      expect(ran.status, `${args}: ${ran.stderr}${ran.stdout}`).toBe(0)
      return ran
    }
  const [then, now] = [as(old), as(current)]
  const [oldCrate, newCrate] = ['old.zip', 'new.zip'].map((name) => join(old.home, name))
  const config = ['--config', at('papers.config.ts')]

  expect((await then('--version')).stdout).toBe('0.1.0\n')
  await then('plugin', 'new', 'papers')
  const { session } = (await then(...config, 'run', 'analysis.py', '--json')).json()
  await then(...config, 'export', session, '--format', 'crate', '--out', oldCrate)
  const callWith = async (run, method: string, input = {}) =>
    (await run(...config, 'call', method, JSON.stringify(input), '--session', session)).json().result
  const before = await callWith(then, 'artifacts', { filename: 'total.txt' })
  const { checkpoints } = await callWith(then, 'session_status')

  const after = await callWith(now, 'artifacts', { filename: 'total.txt' })
  expect(after).toMatchObject(before)
  const { base64 } = await callWith(now, 'artifact_read', { version_id: after.artifacts[0].version_id })
  expect(atob(base64)).toBe('From the mirror: 7')
  writeFileSync(at('total.txt'), 'Spoilt')
  const revert = ['call', 'session_revert', JSON.stringify({ checkpoint_id: checkpoints[0].checkpoint_id })]
  await current.labhost([...revert, '--session', session], { LABHOST_UNATTENDED_APPROVAL: 'allow' })
  expect(readFileSync(at('total.txt'), 'utf8')).toBe('From the mirror: 7')

  await now(...config, 'export', session, '--out', newCrate)
  for (const crate of [oldCrate, newCrate])
    expect((await now('replay', crate)).stdout).toMatch(/^total\.txt +identical/m)

  await now('plugin', 'test', at('papers'))
  expect((await callWith(now, 'science.search', { database: 'papers', query: 'dna' })).results).toMatchObject([
    { title: 'From the mirror' },
  ])
})
