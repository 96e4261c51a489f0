import { resolve } from 'node:path'
import type { GlobalOptions } from './connect.ts'

/** The global options, for a command line that another program will run in another folder. */
export function flagsOf({
  config,
  dataDir,
  workspace,
  mcpConfig,
  mount = [],
  flag = [],
  env,
}: GlobalOptions): string[] {
  const paths = { config, 'data-dir': dataDir, workspace, 'mcp-config': mcpConfig }
  return [
    ...Object.entries(paths).flatMap(([name, path]) => (path ? `--${name}=${resolve(path)}` : [])),
    ...mount.map((path) => `--mount=${resolve(path)}`),
    ...flag.map((name) => `--flag=${name}`),
    ...(env ? [`--env=${env.includes('/') ? resolve(env) : env}`] : []),
  ]
}
