import { execFileSync } from 'node:child_process'
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { startMirror } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { corpus } from '../support/corpus.ts'
import { mcpOverStdio } from '../support/mcp.ts'

const cells = {
  install: 'host.kernel.install(["scanpy", "igraph"])["ok"]',
  cluster: `import scanpy as sc
adata = sc.read_h5ad("pbmc.h5ad")
sc.pp.neighbors(adata)
sc.tl.leiden(adata, flavor="igraph", n_iterations=2)
b_cells = adata.obs.query("bulk_labels == 'CD19+ B'")["leiden"].mode()[0]
sc.tl.rank_genes_groups(adata, "leiden")
markers = list(adata.uns["rank_genes_groups"]["names"][b_cells][:5])
print(markers)`,
  plot: 'sc.pl.umap(adata, color="leiden", return_fig=True).savefig("umap.png")',
  lookUp: 'host.science.search("uniprot", f"gene:{markers[0]}")["count"]',
  commit: '%%bash\ngit init -q && git add umap.png && git commit -qm "Cluster the cells"',
}

test('with no config, an agent clusters real cells, and is asked only about the install', {
  timeout: 900_000,
}, async () => {
  const body = readFileSync(corpus('science/uniprot/search_egfr.json'))
  const mirror = await startMirror(() => ({ body, headers: { 'content-type': 'application/json' } }))
  onTestFinished(() => mirror.close())
  const user = testUser({}, { LABHOST_SCIENCE_MIRROR: mirror.url })
  copyFileSync(corpus('h5ad/10x_pbmc68k_reduced.h5ad'), join(user.cwd, 'pbmc.h5ad'))
  writeFileSync(join(user.home, '.gitconfig'), '[user]\nname = A Scientist\nemail = a@example.org\n')

  const asked: string[] = []
  const agent = await mcpOverStdio(user, [], {
    elicit({ message }) {
      asked.push(message)
      return { action: 'accept', content: { scope: 'once' } }
    },
  })
  const replies = {}
  for (const [name, code] of Object.entries(cells)) {
    let reply = await agent.run(code)
    while (/queued|running|awaiting/.test(reply.data.status))
      reply = await agent.tool('get_cell', { cell_id: reply.data.cell_id })
    expect(reply.data.status, reply.text).toBe('ok')
    replies[name] = reply
  }

  expect(asked).toEqual([expect.stringContaining('kernel.install')])
  expect(replies.cluster.text).toContain('CD79A')
  expect(replies.plot.images).toHaveLength(1)
  expect(mirror.requests[0].url.searchParams.get('query')).toContain('gene:CD79')
  const log = execFileSync('git', ['log', '--format=%an', '--name-only'], { cwd: user.cwd, encoding: 'utf8' })
  expect(log).toBe('A Scientist\n\numap.png\n')
})
