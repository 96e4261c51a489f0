import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import { expect, test } from 'vitest'
import { sha256 } from '../support/artifacts.ts'
import { testUser } from '../support/cli.ts'
import { errorOf, evaluate, python, tempFolder, testHost } from '../support/host.ts'
import { afterRestoring, analysisOf, makeData } from '../support/lineage/analysis.ts'

const figures = {
  'marrow_quality.png': ['marrow.h5ad'],
  'blood_umap.png': ['blood.h5ad'],
  'blood_batches.png': ['blood.h5ad', 'batches.csv'],
  'marrow_pca.png': ['marrow.h5ad'],
}

test('each figure has only its own inputs and a script that makes it again, and adata comes back', async () => {
  const mount = tempFolder()
  execFileSync(python, ['-c', makeData], { cwd: mount })
  const host = await testHost({ plugins: [files, data], mounts: [mount] })
  async function run(code: string) {
    const cell = await host.run(code, { wait: 500 })
    expect([cell.status, errorOf(cell)]).toEqual(['ok', undefined])
    return cell
  }
  const { mistake, ...cells } = analysisOf(mount)
  for (const code of Object.values(cells)) await run(code)
  const state = 'adata.shape, float(adata.X.sum()), adata.obsm["X_umap"].tolist(), sorted(adata.uns)'
  const before = await evaluate(host, state)

  const { cell_id } = await run(mistake)
  await run(`result = host.kernel.restore(["adata"], before="${cell_id}")`)
  expect(await evaluate(host, 'result')).toEqual({ restored: ['adata'], different: {}, lost: {} })
  expect(await evaluate(host, state)).toEqual(before)
  for (const code of afterRestoring(mount)) await run(code)

  for (const [path, inputs] of Object.entries(figures)) {
    const why = await host.call('why', { path })
    expect.soft([why.inputs.map(({ filename }) => basename(filename)), why.gaps], why.script).toEqual([inputs, []])
    expect.soft(why.script).not.toMatch(/trial|markers|marrow\[:100\]/)
    const { labhost, cwd } = testUser({ 'again.py': why.script })
    expect(await labhost(['run', 'again.py', '--mount', mount])).toMatchObject({ status: 0 })
    const [remade, first] = [cwd, host.workspace].map((folder) => sha256(readFileSync(join(folder, path))))
    expect.soft(remade, why.script).toBe(first)
  }
})
