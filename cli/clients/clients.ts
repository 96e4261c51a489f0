// Where each MCP client keeps its servers, and how it hands them variables.

import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Variables } from './variables.ts'

export const clientNames = ['claude-code', 'claude-desktop', 'codex', 'cursor', 'vscode'] as const
export type ClientName = (typeof clientNames)[number]

export interface Entry {
  command: string
  args: string[]
  type?: 'stdio'
  env?: Record<string, string>
  env_vars?: string[]
}

export interface ClientSettings {
  title: string
  file: string
  /** The keys that lead to its servers. */
  keys: string[]
  fields: Partial<Entry>
  /** The variables that are set here, and that it cannot be given. */
  dropped?: string[]
}

export function settingsOfClient(
  client: ClientName,
  workspace: string,
  { names, values, withheld }: Variables,
): ClientSettings {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME, XDG_CONFIG_HOME } = process.env
  const applications =
    process.platform === 'darwin'
      ? join(homedir(), 'Library/Application Support')
      : XDG_CONFIG_HOME || join(homedir(), '.config')
  const env = { ...values, ...Object.fromEntries(withheld.map((name) => [name, `\${env:${name}}`])) }
  const all: Record<ClientName, ClientSettings> = {
    'claude-code': {
      title: 'Claude Code',
      file: join(CLAUDE_CONFIG_DIR || homedir(), '.claude.json'),
      keys: ['projects', workspace, 'mcpServers'],
      fields: { type: 'stdio' },
    },
    'claude-desktop': {
      title: 'Claude Desktop',
      file: join(applications, 'Claude/claude_desktop_config.json'),
      keys: ['mcpServers'],
      fields: { env: values },
      dropped: withheld,
    },
    codex: {
      title: 'Codex',
      file: join(CODEX_HOME || join(homedir(), '.codex'), 'config.toml'),
      keys: ['mcp_servers'],
      fields: { env_vars: names },
    },
    cursor: { title: 'Cursor', file: join(workspace, '.cursor/mcp.json'), keys: ['mcpServers'], fields: { env } },
    vscode: {
      title: 'VS Code',
      file: join(workspace, '.vscode/mcp.json'),
      keys: ['servers'],
      fields: { type: 'stdio', env },
    },
  }
  return all[client]
}
