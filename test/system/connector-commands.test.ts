import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseXml } from '@rgrove/parse-xml'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { checkout, testUser, tokens } from '../support/cli.ts'

const fixtures = fixtureReplies(science, join(checkout, 'plugins/science/fixtures'))

async function userOfMirror(answer) {
  const mirror = await startMirror(answer)
  onTestFinished(() => mirror.close())
  return testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
}

test('against a healthy mirror, the canary passes every operation of all forty', async () => {
  const user = await userOfMirror(fixtures)
  const ran = await user.labhost(['canary', '--flag', 'stage10,kegg', '--json'])
  expect(ran.json().connectors).toMatchObject(Array(40).fill({ status: 'ok', mirrored: true }))
  expect(ran.status).toBe(0)
})

test('drift exits 1 and names its path, an outage alone exits 3, and both are remembered', async () => {
  const user = await userOfMirror((request) =>
    request.url.host.includes('rcsb')
      ? { status: 503, body: 'Busy & "down" \u0007' }
      : { body: fixtures(request).body.replaceAll('primaryAccession', 'accession') },
  )
  const drifted = await user.labhost(['canary', 'uniprot', 'pdb', 'chembl', '--junit', 'out/canary.xml'])
  expect(drifted.stdout).toMatch(/^uniprot +drift .*results\[\]\.primaryAccession/m)
  expect(drifted.status).toBe(1)
  const report = parseXml(readFileSync(join(user.cwd, 'out/canary.xml'), 'utf8')).root
  expect(report.attributes).toEqual({ tests: '3', failures: '1', errors: '1' })

  expect((await user.labhost(['canary', 'pdb', 'chembl'])).status).toBe(3)
  const history = await user.labhost(['canary', 'pdb', '--history', '--json'])
  expect(history.json().connectors).toMatchObject([{ status: 'unreachable' }, { status: 'unreachable' }])
  const { stdout } = await user.labhost(['plugins'])
  expect(stdout).toMatch(/^uniprot +science +- +on +drift, 2.*\(mirror\)$/m)
  expect(stdout).toMatch(/^kegg +science +kegg +off +-$/m)
  expect(stdout).toMatch(/^pubmed +science +stage10 +off +-$/m)
})

test.each([
  [['canary', 'pubmed'], /--flag stage10/],
  [['canary', '--flag', 'stage11'], /Unknown flag.*stage10/],
  [['plugin', 'new', 'uniprot'], /already has a connector/],
  [['plugin', 'new', 'gtex'], /already has a connector/],
  [['plugin', 'add', 'nowhere'], /no connector.yaml/],
  [['plugin', 'remove', 'gtex'], /was not added/],
  [['plugin', 'test', 'nowhere'], /holds no plugin/],
])('%j is wrong usage', async (args, message) => {
  const user = await userOfMirror(fixtures)
  expect(await user.labhost(args)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) })
})

test('a scaffolded package passes its check until its manifest is false, and is never overwritten', async () => {
  const { cwd, labhost } = await userOfMirror(() => undefined)
  expect((await labhost(['plugin', 'new', 'My DB', '--code'])).stdout).toContain('"my-db"')
  expect(await labhost(['plugin', 'test', 'My DB'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^my-db +ok .*DOI is required/m),
  })

  const file = join(cwd, 'My DB/index.ts')
  writeFileSync(file, readFileSync(file, 'utf8').replace('required: [', "required: ['status', "))
  expect((await labhost(['plugin', 'new', 'My DB'])).status).toBe(2)
  expect(await labhost(['plugin', 'test', 'My DB'])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/FAILED .*status is required/),
  })
})

test('a manifest is written, granted, recorded, tested and removed, beside a running host', async () => {
  const work = {
    DOI: '10.1038/171737a0',
    title: ['Recorded'],
    author: [{ family: 'Franklin' }],
    issued: { 'date-parts': [[1953]] },
  }
  const user = await userOfMirror(() => ({ body: JSON.stringify({ message: { 'total-results': 1, items: [work] } }) }))
  const { cwd, labhost } = user
  const { url } = await user.serve()
  const search = () =>
    labhost(['call', 'science.search', '{"database": "papers", "query": "helix"}', '--url', url], {
      LABHOST_AGENT_TOKEN: tokens.agent,
    })
  await labhost(['plugin', 'new', 'papers'])
  expect(await labhost(['plugin', 'test', 'papers'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('authors: ["Watson","Crick"]'),
  })

  expect(await labhost(['plugin', 'record', 'papers'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('plugin add'),
  })
  expect(await labhost(['plugin', 'add', 'papers'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('reach https://api.crossref.org'),
  })
  expect((await search()).status).not.toBe(0)
  expect((await labhost(['plugin', 'add', 'papers', '--yes'])).status).toBe(0)
  expect((await search()).json().result.results).toMatchObject([{ title: 'Recorded' }])
  expect((await labhost(['plugins'])).stdout).toMatch(/^papers +\S+connector.yaml +- +on/m)

  expect((await labhost(['plugin', 'record', 'papers'])).status).toBe(0)
  expect((await labhost(['plugin', 'test', 'papers'])).stdout).toContain('Franklin')
  const file = join(cwd, 'papers/connector.yaml')
  writeFileSync(file, readFileSync(file, 'utf8').replace('].family', '].famly'))
  expect(await labhost(['plugin', 'test', 'papers'])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/FAILED .*famly/),
  })

  await labhost(['plugin', 'remove', 'papers'])
  expect((await search()).status).not.toBe(0)
  writeFileSync(file, readFileSync(file, 'utf8').replace('id: papers', 'id: ncbi'))
  expect((await labhost(['plugin', 'add', 'papers', '--yes'])).stderr).toContain('is taken')
})
