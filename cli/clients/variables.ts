import type { Environment } from '#sdk'

/** What labhost reads. The operator's token is left out, since it would let a client answer its own approvals. */
export const variableNames = [
  'LABHOST_CONFIG LABHOST_DATA_DIR LABHOST_WORKSPACE LABHOST_MOUNTS LABHOST_FLAGS LABHOST_MCP_CONFIG LABHOST_URL',
  'LABHOST_AGENT_TOKEN LABHOST_SANDBOX LABHOST_UNATTENDED_APPROVAL LABHOST_DURABILITY LABHOST_LOG_FORMAT',
  'LABHOST_LOG_LEVEL LABHOST_ENV LABHOST_ENV_DIR LABHOST_KERNEL_PYTHON LABHOST_PROTEIN_PYTHON LABHOST_SCIENCE_MIRROR',
  'LABHOST_LLM_PROVIDER LABHOST_LLM_MODEL LABHOST_LLM_BASE_URL LABHOST_LLM_API_KEY',
  'OPENAI_API_KEY NCBI_API_KEY OPENALEX_API_KEY OPENFDA_API_KEY VOLCENGINE_DATAPRO_KEY SSH_AUTH_SOCK',
  'HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy NODE_EXTRA_CA_CERTS SSL_CERT_FILE PIP_INDEX_URL',
  'CONDA_PREFIX VIRTUAL_ENV CUDA_VISIBLE_DEVICES XDG_DATA_HOME XDG_CACHE_HOME XDG_CONFIG_HOME',
].flatMap((line) => line.split(' '))

export interface Variables {
  /** All that labhost and its config may read, set or not. */
  names: string[]
  /** Those that are set, and can be written into a file. */
  values: Record<string, string>
  /** Those that are set, and must not be. */
  withheld: string[]
}

/** `secrets` are the variables that the config takes its secrets from. */
export function variablesIn(env: Environment, secrets: string[]): Variables {
  const names = [...new Set([...variableNames, ...secrets])]
  const set = ['PATH', ...names].filter((name) => env[name])
  // The agent's socket is another at each login.
  const isWithheld = (name: string): boolean =>
    secrets.includes(name) ||
    /_(KEY|TOKEN|SOCK)$/.test(name) ||
    /@/.test(/PROXY$|URL$/i.test(name) ? (env[name] ?? '') : '')
  const values = Object.fromEntries(set.flatMap((name) => (isWithheld(name) ? [] : [[name, env[name] ?? '']])))
  return { names, values, withheld: set.filter(isWithheld) }
}
