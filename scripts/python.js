import envPaths from 'env-paths'

const usual = [
  'ipykernel',
  'pandas',
  'matplotlib',
  'anndata',
  'nbclient',
  'mcp',
  'roc-validator',
  'rocrate',
  'ruff',
  'mypy',
  'ipywidgets',
  'plotly',
  'altair',
  'tqdm',
  'jinja2',
]

/** The libraries of the programs that are run both with labhost and without. */
export const differential = [
  'ipykernel',
  'nbclient',
  'jupytext',
  'pandas',
  'matplotlib',
  'h5py',
  'joblib',
  'dask[distributed]',
  'numba',
  'tqdm',
]

/** For the single-cell analysis whose lineage is checked and timed. */
export const lineage = ['ipykernel', 'scanpy']

/** The front ends that run the kernelspecs. */
export const jupyter = [
  'ipykernel',
  'jupyterlab',
  'jupyter-kernel-test',
  'papermill',
  'ipywidgets',
  'anywidget',
  'plotly',
  'tqdm',
  'pandas',
  'matplotlib',
]

/** The Python that tests, benchmarks and linters use. It is built as a user's would be, once. */
export async function developmentPython(packages = usual) {
  /** @type {typeof import('../plugins/environments/bootstrap.ts')} */
  const { buildEnvironment } = await import(new URL('../dist/plugins/environments/bootstrap.js', import.meta.url).href)
  return buildEnvironment({
    cacheDir: envPaths('labhost', { suffix: '' }).cache,
    packages,
    env: process.env,
    signal: new AbortController().signal,
    onProgress: (line) => console.error(line),
  })
}
