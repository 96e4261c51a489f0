import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { sharedCluster } from '../support/cluster.ts'
import { python, tempFolder } from '../support/host.ts'
import { afterRestoring, analysisOf, makeData } from '../support/lineage/analysis.ts'
import { userWith } from '../support/remote.ts'

const cluster = sharedCluster()
const figures = ['marrow_quality.png', 'blood_umap.png', 'blood_batches.png', 'marrow_pca.png']

test('the single-cell analysis has the same lineage on a server and in Slurm, and its crates replay here', async () => {
  const mount = cluster.folder('single-cell')
  execFileSync(python, ['-c', makeData], { cwd: mount })
  const { mistake: _, ...cells } = analysisOf(mount)
  const script = [...Object.values(cells), ...afterRestoring(mount)].join('\n# %%\n')
  // These choose among BLAS routines that round differently, and a login does not inherit them.
  const numerical = Object.entries(process.env).filter(([name]) => /^OPENBLAS_|_NUM_THREADS$/.test(name))
  const setup = numerical.map(([name, value]) => `export ${name}=${value}`).join('\n')
  const options = { 'remote-compute': cluster.options({ mounts: [mount], setup }) }
  const { labhost } = userWith(['files', 'data', 'record', 'remote-compute'], options, { 'a.py': script })

  async function lineageOf(...place: string[]) {
    const ran = await labhost(['run', 'a.py', '--json', ...place])
    expect(ran.status, ran.stderr).toBe(0)
    const { session } = ran.json()
    const lineage = []
    for (const figure of figures) {
      const { inputs, steps, gaps } = (
        await labhost(['why', figure, '--session', session, '--json', '--mount', mount])
      ).json()
      lineage.push([
        figure,
        inputs.map(({ filename, checksum, basis }) => [filename, checksum, basis]),
        steps.map(({ code }) => code),
        gaps,
      ])
    }
    return { session, lineage }
  }

  const here = await lineageOf('--mount', mount)
  expect(here.lineage.map(([, inputs]) => inputs.length)).toEqual([1, 1, 2, 1])
  for (const target of ['plain', 'cluster']) {
    const { session, lineage } = await lineageOf('--on', target)
    expect(lineage).toEqual(here.lineage)
    const crate = join(tempFolder(), 'a.zip')
    expect((await labhost(['export', session, '--out', crate, '--json'])).json().gaps).toEqual([])
    const replayed = await labhost(['replay', crate, '--mount', mount, '--json'])
    expect(replayed.status, replayed.stdout + replayed.stderr).toBe(0)
    expect(replayed.json().files.map(({ path, status }) => [path, status])).toEqual(
      figures.map((path) => [path, 'identical']),
    )
    await cluster.untilNothingRuns()
  }
})
