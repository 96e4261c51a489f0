import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { python, tempFolder } from '../support/host.ts'
import { analysisOf, makeCounts } from '../support/replay-analysis.ts'

test('a scanpy analysis replays from an empty cache, and with its packages inside, with no network', async () => {
  const mount = tempFolder()
  execFileSync(python, ['-c', makeCounts], { cwd: mount })
  const author = testUser(
    { 'a.py': analysisOf(mount) },
    { LABHOST_UNATTENDED_APPROVAL: 'allow', LABHOST_KERNEL_PYTHON: undefined },
  )
  const ran = await author.labhost(['run', 'a.py', '--mount', mount, '--json'])
  expect(ran.status, ran.stderr).toBe(0)

  for (const [options, through] of [
    [[], []],
    [['--with-packages'], ['unshare', '--map-root-user', '--net']],
  ]) {
    const crate = join(tempFolder(), 'a.zip')
    const exported = await author.labhost(['export', ran.json().session, '--out', crate, '--json', ...options])
    expect(exported.json().gaps).toEqual([])
    const reviewer = testUser({}, { LABHOST_KERNEL_PYTHON: undefined }, through)
    const replayed = await reviewer.labhost(['replay', crate, '--install', '--mount', mount, '--json'])
    expect(replayed.status, replayed.stdout + replayed.stderr).toBe(0)
    expect(replayed.json()).toMatchObject({ submission: { status: 'identical' }, missing: [] })
    expect(replayed.json().files.map(({ path, status }) => `${path} ${status}`)).toEqual(
      ['pca.pdf', 'pca.png', 'markers.csv', 'result.h5ad', 'count.txt'].map((path) => `${path} identical`),
    )
  }
})
