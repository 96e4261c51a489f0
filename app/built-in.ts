import blobs from '../plugins/blobs/index.ts'
import capabilities from '../plugins/capabilities/index.ts'
import kernel from '../plugins/kernel/index.ts'
import mcpServer from '../plugins/mcp-server/index.ts'

/** Loaded whatever the config lists. */
export const builtIn = [kernel, capabilities, mcpServer, blobs] as const
