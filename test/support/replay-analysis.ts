// An analysis as a reviewer would be sent it. It installs its packages, runs a conda program, and reads mounted data.

export const makeCounts = `
import anndata, numpy as np, pandas as pd
rng = np.random.default_rng(1)
kind = rng.integers(0, 3, 1500)
counts = rng.poisson(rng.gamma(1, 1, (3, 800))[kind]).astype("float32")
cells = pd.DataFrame({"kind": pd.Categorical(kind.astype(str))}, index=[f"cell{i}" for i in range(1500)])
anndata.AnnData(counts, obs=cells, var=pd.DataFrame(index=[f"gene{i}" for i in range(800)])).write_h5ad("counts.h5ad")
`

export const analysisOf = (mount: string): string => `
host.kernel.install("scanpy")
host.kernel.install("ripgrep", source="conda")
# %%
import numpy as np, scanpy as sc, matplotlib.pyplot as plt
adata = sc.read_h5ad("${mount}/counts.h5ad")
adata = adata[np.random.default_rng().choice(adata.n_obs, 1200, replace=False)].copy()
sc.pp.normalize_total(adata)
sc.pp.log1p(adata)
sc.pp.pca(adata)
sc.tl.rank_genes_groups(adata, "kind")
# %%
sc.pl.pca(adata, color="kind", show=False)
plt.savefig("pca.pdf")
plt.savefig("pca.png")
sc.get.rank_genes_groups_df(adata, None).to_csv("markers.csv", index=False)
adata.write_h5ad("result.h5ad")
# %%
!rg --count gene1 markers.csv > count.txt
host.submit_output({"metrics": {"variance": float(adata.uns["pca"]["variance_ratio"][0])}}, ["Ranked the genes"])
`
