import { mkdirSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { followPage, patternOf } from '../support/follow-page.ts'
import { tempFolder } from '../support/host.ts'
import { startUpstreams } from '../support/lab/upstreams.ts'
import { writtenPages } from '../support/manual.ts'

test.each(writtenPages.filter(({ blocks }) => blocks('console').length > 0))(
  'the commands of $path print what it shows',
  async (page) => {
    const upstreams = await startUpstreams()
    onTestFinished(upstreams.close)
    const bin = tempFolder()
    symlinkSync(join(checkout, 'dist/cli/main.js'), join(bin, 'labhost'))
    const { home, env } = testUser(
      {},
      { PATH: bin + delimiter + process.env.PATH, LABHOST_DATA_DIR: undefined, LABHOST_SCIENCE_MIRROR: upstreams.url },
    )
    mkdirSync(join(home, 'growth'))
    expect(await followPage(page, join(home, 'growth'), env)).toBeGreaterThan(0)
  },
)

test('only ids, times, padding and what is left out may differ', () => {
  const pattern = patternOf('…\nmade  by cell_0123456789abcdef (…)\n1.51 h\n')
  expect('first\nmade by cell_fedcba9876543210 (x)\n1.51 h\n').toMatch(pattern)
  for (const other of [
    'made by cell_fedcba9876543210 (x)\n1.52 h\n',
    'made by cell_fedcba9876543210 (x)\n1.51 h\nmore\n',
    '',
  ])
    expect(other).not.toMatch(pattern)
})
