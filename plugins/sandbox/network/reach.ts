import type { Reach, Settings } from '#sdk'
import type { Options } from '../options.ts'
import { packageSources } from './package-sources.ts'

/** Many sites answer for these from a cache of their own, so they may be at a private address. */
const registries = [
  'https://conda.anaconda.org',
  'https://repo.anaconda.com',
  'https://cran.r-project.org',
  'https://cloud.r-project.org',
  'https://bioconductor.org',
  'https://huggingface.co',
]

/** In `ask` mode these need no approval, nor do their subdomains. */
const wellKnown = {
  packages: 'pypi.org pythonhosted.org anaconda.org prefix.dev r-project.org cran.rstudio.com bioconductor.org',
  models: 'huggingface.co hf.co download.pytorch.org dl.fbaipublicfiles.com',
  repositories: 'zenodo.org figshare.com datadryad.org openml.org archive.ics.uci.edu',
  molecules: 'ncbi.nlm.nih.gov ebi.ac.uk ensembl.org hgdownload.soe.ucsc.edu uniprot.org rcsb.org wwpdb.org',
  cells: 'cf.10xgenomics.com cellxgene.cziscience.com exampledata.scverse.org',
}

const pipVariables = /^PIP_(EXTRA_)?INDEX_URL$/
/** The other variables that say where packages and models come from. */
export const indexVariables =
  /^(PIP_FIND_LINKS|UV_(DEFAULT_INDEX|INDEX|(EXTRA_)?INDEX_URL)|(CONDA|MAMBA)_CHANNEL(S|_ALIAS)|RENV_CONFIG_REPOS_OVERRIDE|HF_ENDPOINT)$/

/** Where a cell's own code may go with no word from the operator. */
export function kernelReach(options: Options, settings: Settings): Required<Reach> {
  const { env, egress } = settings
  const named = (pattern: RegExp): string[] =>
    Object.entries({ ...env, ...options.env }).flatMap(([name, value = '']) => (pattern.test(name) ? value : []))
  const beyondPip = (): string[] => [
    ...registries,
    ...named(indexVariables),
    ...Object.values(packageSources(settings, options)).flat(),
  ]
  const texts = [...options.packageOrigins, ...named(pipVariables), ...(egress.mode === 'allowlist' ? [] : beyondPip())]
  const urls = texts.flatMap((text) => text.match(/\bhttps?:\/\/[^\s,;]+/g) ?? []).filter((url) => URL.canParse(url))
  return {
    origins: [...new Set(urls.map((url) => new URL(url).origin))],
    domains: egress.mode === 'ask' ? Object.values(wellKnown).flatMap((domains) => domains.split(' ')) : [],
  }
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1\]?)$/i.test(host)
}
