import anndata from '../plugins/anndata/index.ts'
import blobs from '../plugins/blobs/index.ts'
import capabilities from '../plugins/capabilities/index.ts'
import environments from '../plugins/environments/index.ts'
import kernel from '../plugins/kernel/index.ts'
import mcpServer from '../plugins/mcp-server/index.ts'
import provenance from '../plugins/provenance/index.ts'
import python from '../plugins/python/index.ts'
import r from '../plugins/r/index.ts'
import restore from '../plugins/restore/index.ts'
import sandbox from '../plugins/sandbox/index.ts'

/** Loaded whatever the config lists. */
export const builtIn = [
  kernel,
  sandbox,
  environments,
  python,
  r,
  capabilities,
  mcpServer,
  blobs,
  provenance,
  restore,
  anndata,
] as const
