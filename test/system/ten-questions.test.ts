import { join } from 'node:path'
import science from 'labhost/plugins/science'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { unzip } from '../support/crates.ts'
import { printed } from '../support/host.ts'

test('the worked example answers ten questions, and its crate credits the sources and replays offline', async () => {
  const mirror = await startMirror(fixtureReplies(science, join(checkout, 'plugins/science/fixtures')))
  const { labhost, cwd } = testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
  const ran = await labhost(['run', join(checkout, 'examples/ten-questions.py'), '--json']).finally(mirror.close)
  expect(ran.status, ran.stdout + ran.stderr).toBe(0)
  const { cells, session } = ran.json()
  const answers = cells.map((cell) => printed(cell)).join('')
  expect(answers.match(/\? \S/g)).toHaveLength(10)
  expect(answers).toMatch(/AF-P00533-F1.*Liver.*GRCh38.*ENSG00000157764.*none for \['NOT_A_GENE'\].*Methods/s)

  const crate = join(cwd, 'crate.zip')
  expect(await labhost(['export', session, '--format', 'crate', '--out', crate])).toMatchObject({ status: 0 })
  const graph = JSON.parse((await unzip(crate))['ro-crate-metadata.json'])['@graph']
  const sources = graph.filter((entity) => entity['@type'] === 'DataCatalog')
  expect(sources).toMatchObject(Array(10).fill({ license: expect.any(String), creditText: expect.any(String) }))

  const replayed = await labhost(['replay', crate])
  expect(replayed.status, replayed.stdout + replayed.stderr).toBe(0)
  expect(replayed.stdout).toMatch(/answers.json +identical|identical +answers.json/)
})
