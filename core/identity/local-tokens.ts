import { randomBytes } from 'node:crypto'
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { syncToDisk } from '#lib/sync'
import { ConfigError } from '../../sdk/errors.ts'
import type { Settings } from '../../sdk/settings.ts'

export const tokenKinds = ['agent', 'operator'] as const
export type TokenKind = (typeof tokenKinds)[number]
export type LocalTokens = Record<TokenKind, string | undefined>

export function newToken(kind: TokenKind): string {
  return `lh${kind[0]}_${randomBytes(32).toString('base64url')}`
}

export function tokenFile(dataDir: string, kind: TokenKind): string {
  return join(dataDir, `${kind}.token`)
}

/** The local user's tokens: from the environment, else generated once and kept in the data folder. A team's host keeps none. */
export function localTokens({ env, dataDir, team }: Settings): LocalTokens {
  const kept = (kind: TokenKind): string | undefined => (team ? undefined : keptToken(dataDir, kind))
  const agent = env.LABHOST_AGENT_TOKEN?.trim() || kept('agent')
  const operator = env.LABHOST_OPERATOR_TOKEN?.trim() || kept('operator')
  if (agent && agent === operator) {
    throw new ConfigError(
      'LABHOST_AGENT_TOKEN and LABHOST_OPERATOR_TOKEN must differ, or an agent could act as the operator.',
    )
  }
  return { agent, operator }
}

export function storedToken(dataDir: string, kind: TokenKind): string | undefined {
  const file = tokenFile(dataDir, kind)
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined
}

function keptToken(dataDir: string, kind: TokenKind): string {
  const file = tokenFile(dataDir, kind)
  if (!existsSync(file)) {
    // Linking publishes a whole file or fails, so hosts that start together agree on one token.
    const draft = `${file}.${process.pid}`
    writeFileSync(draft, `${newToken(kind)}\n`, { mode: 0o600 })
    try {
      syncToDisk(draft)
      linkSync(draft, file)
    } catch (error) {
      if (!existsSync(file)) throw error
    } finally {
      rmSync(draft)
    }
    syncToDisk(dataDir)
  }
  const token = storedToken(dataDir, kind)
  if (!token) throw new ConfigError(`${file} is empty. Delete it, and a new token will be made.`)
  return token
}
