import { hash } from 'node:crypto'
import { and, eq, isNull, lte, sql } from 'drizzle-orm'
import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import type { Database, Principal, Settings } from '#sdk'
import { ConfigError, HostError } from '../../sdk/errors.ts'
import { tokens } from '../store/tables.ts'
import { type LocalTokens, localTokens, newToken, type TokenKind, tokenKinds } from './local-tokens.ts'
import { SignIns } from './sign-ins.ts'
import { localUser, type Team } from './team.ts'

export type TokenSummary = Omit<typeof tokens.$inferSelect, 'sha256' | 'parent_sha256' | 'issuer'>

export interface TokenRequest {
  kind: Principal['kind']
  /** Default: the local user. */
  user?: string
  label?: string
}

/** What cuts a token's life short. */
type Bounds = Pick<typeof tokens.$inferInsert, 'expires_at' | 'parent_sha256' | 'issuer'>

/** Bearer tokens. Only digests are stored and compared, which also leaks nothing through timing. */
export class Tokens {
  readonly signIns: SignIns
  readonly #issuer = newId('host')
  readonly #db: Database
  readonly #team: Team
  readonly #settings: Settings
  readonly #find
  #local?: LocalTokens

  constructor(db: Database, team: Team, settings: Settings) {
    this.#db = db
    this.#team = team
    this.#settings = settings
    // An open tab goes on sending its token to whatever takes the port next, so the token dies with this host.
    this.signIns = new SignIns(this, this.#issuer)
    this.#find = db
      .select()
      .from(tokens)
      .where(and(eq(tokens.sha256, sql.placeholder('sha256')), isNull(tokens.revoked_at)))
      .prepare()
  }

  get local(): LocalTokens {
    this.#local ??= localTokens(this.#settings)
    return this.#local
  }

  identify(token: string): Principal | null {
    return this.#holderOf(hash('sha256', token))
  }

  #holderOf(sha256: string): Principal | null {
    const kind = tokenKinds.find((each) => this.#localDigest(each) === sha256)
    const holder = kind ? { id: localId(kind), user: localUser, kind } : this.#stored(sha256)
    const principal = holder && this.#team.principal(holder.user, holder.kind)
    return principal ? { ...principal, tokenId: holder.id } : null
  }

  /** Of the token that a principal showed. The host's own process showed none, and stands for the local one. */
  digestOf({ kind, tokenId = localId(kind) }: Principal): string | undefined {
    if (tokenId === localId(kind)) return this.#localDigest(kind)
    return this.#db.select().from(tokens).where(eq(tokens.id, tokenId)).get()?.sha256
  }

  /** The token itself is returned this once. */
  create({ kind, user = localUser, label }: TokenRequest, bounds: Bounds = {}): { id: string; token: string } {
    if (!this.#team.principal(user, kind)) {
      throw new ConfigError(
        `There is no user "${clip(user, 100)}". Add them to team.users in the config, or choose from: ${this.#team.users.join(', ')}.`,
      )
    }
    this.#db.delete(tokens).where(lte(tokens.expires_at, Date.now())).run()
    const [id, token] = [newId('tok'), newToken(kind)]
    this.#db
      .insert(tokens)
      .values({ ...bounds, id, user, kind, label, sha256: hash('sha256', token), created_at: Date.now() })
      .run()
    return { id, token }
  }

  /** A browser's token is revoked with the one that signed it in. */
  list(): TokenSummary[] {
    const rows = this.#db.select().from(tokens).orderBy(sql`rowid`).all()
    const revokedAt = new Map<string | null, number | null>()
    return rows.map(({ sha256, parent_sha256, issuer: _, ...summary }) => {
      const revoked_at = summary.revoked_at ?? revokedAt.get(parent_sha256) ?? null
      revokedAt.set(sha256, revoked_at)
      return { ...summary, revoked_at }
    })
  }

  revoke(id: string): void {
    const revoked_at = sql`coalesce(${tokens.revoked_at}, ${Date.now()})`
    if (this.#db.update(tokens).set({ revoked_at }).where(eq(tokens.id, id)).run().changes === 0) {
      throw new HostError('not_found', 'No token has that id. List them with "labhost token list".')
    }
  }

  #localDigest(kind: TokenKind): string | undefined {
    const token = this.local[kind]
    return token && hash('sha256', token)
  }

  #stored(sha256: string): typeof tokens.$inferSelect | undefined {
    const row = this.#find.get({ sha256 })
    if (!row || (row.expires_at ?? Infinity) <= Date.now() || (row.issuer ?? this.#issuer) !== this.#issuer)
      return undefined
    return row.parent_sha256 === null || this.#holderOf(row.parent_sha256) ? row : undefined
  }
}

function localId(kind: TokenKind): string {
  return `${localUser}-${kind}`
}
