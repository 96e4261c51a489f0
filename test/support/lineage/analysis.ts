// A single-cell analysis as one really goes: with two data sets, a dead end and a mistake.

/** Writes simulated counts for four kinds of cells, and a table of their batches. */
export const makeData = `import anndata, numpy as np, pandas as pd, scipy.sparse
for seed, name in enumerate(["blood", "marrow"]):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(4, size=3000)
    means = rng.gamma(0.3, 1, 4000) * rng.lognormal(0, 0.7, (4, 4000))
    data = anndata.AnnData(scipy.sparse.csr_matrix(rng.poisson(means[kinds]).astype("float32")))
    data.obs_names = [f"{name}{n}" for n in range(3000)]
    data.var_names = [f"G{n}" for n in range(4000)]
    data.obs["kind"] = pd.Categorical(kinds.astype(str))
    data.write_h5ad(f"{name}.h5ad")
pd.DataFrame({"batch": rng.choice(["x", "y"], 3000)}, index=[f"blood{n}" for n in range(3000)]).to_csv("batches.csv")
pd.DataFrame({"gene": [f"G{n}" for n in range(0, 400, 8)]}).to_csv("markers.csv")`

export function analysisOf(folder: string) {
  return {
    imports: 'import scanpy as sc, pandas as pd, matplotlib.pyplot as plt',
    read: `adata = sc.read_h5ad("${folder}/blood.h5ad")\nmarrow = sc.read_h5ad("${folder}/marrow.h5ad")\nadata`,
    quality: `sc.pp.calculate_qc_metrics(marrow, inplace=True)
sc.pl.scatter(marrow, "total_counts", "n_genes_by_counts", show=False)
plt.savefig("marrow_quality.png")`,
    prepare: `sc.pp.filter_genes(adata, min_cells=3)
sc.pp.normalize_total(adata, target_sum=1e4)
sc.pp.log1p(adata)
sc.pp.highly_variable_genes(adata, n_top_genes=1000)`,
    deadEnd: `markers = pd.read_csv("${folder}/markers.csv")
trial = adata[:, adata.var_names.isin(markers.gene)].copy()
sc.pp.pca(trial, n_comps=5)
sc.pl.pca(trial, color="kind")`,
    embed: 'sc.pp.pca(adata, n_comps=30)\nsc.pp.neighbors(adata)\nsc.tl.umap(adata)',
    umap: 'sc.pl.umap(adata, color="kind", show=False)\nplt.savefig("blood_umap.png")',
    mistake: 'adata = marrow[:100].copy()',
  }
}

export function afterRestoring(folder: string) {
  return [
    `batches = pd.read_csv("${folder}/batches.csv", index_col=0)\nadata.obs["batch"] = batches["batch"]`,
    'sc.pl.umap(adata, color="batch", show=False)\nplt.savefig("blood_batches.png")',
    'sc.pp.log1p(marrow)\nsc.pp.pca(marrow, n_comps=10)\nsc.pl.pca(marrow, color="kind", show=False)\nplt.savefig("marrow_pca.png")',
  ]
}
