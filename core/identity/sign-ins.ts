import { hash, randomBytes } from 'node:crypto'
import type { Principal } from '../../sdk/call.ts'
import { HostError } from '../../sdk/errors.ts'
import { requireOperator } from './team.ts'
import type { Tokens } from './tokens.ts'

const codeMinutes = 10
const tokenDays = 7
const maxUnusedCodes = 1000

interface Unused {
  user: string
  parent_sha256: string | undefined
  expires_at: number
}

/** A link ends up in histories and scrollback, so it holds no token: only a code that works once, and not for long. */
export class SignIns {
  readonly #tokens: Tokens
  readonly #issuer: string
  readonly #unused = new Map<string, Unused>()

  constructor(tokens: Tokens, issuer: string) {
    this.#issuer = issuer
    this.#tokens = tokens
  }

  createCode(principal: Principal): { code: string; expires_at: number } {
    requireOperator(principal, 'sign in to the console')
    this.#forgetExpired()
    if ([...this.#unused.values()].filter(({ user }) => user === principal.user).length >= maxUnusedCodes)
      throw new HostError('rate_limited', `You have ${maxUnusedCodes} unused sign-in codes. Wait for them to expire.`)
    const code = randomBytes(24).toString('base64url')
    const expires_at = Date.now() + codeMinutes * 60_000
    const parent_sha256 = this.#tokens.digestOf(principal)
    this.#unused.set(hash('sha256', code), { user: principal.user, parent_sha256, expires_at })
    return { code, expires_at }
  }

  redeem(code: string): { token: string; expires_at: number } {
    this.#forgetExpired()
    const digest = hash('sha256', code)
    const unused = this.#unused.get(digest)
    this.#unused.delete(digest)
    if (!unused) {
      throw new HostError(
        'unauthorized',
        `That sign-in link does not work. A link works once, for ${codeMinutes} minutes, on the host that made it.`,
      )
    }
    const { user, parent_sha256 } = unused
    const expires_at = Date.now() + tokenDays * 86_400_000
    const bounds = { parent_sha256, expires_at, issuer: this.#issuer }
    const { token } = this.#tokens.create({ kind: 'operator', user, label: 'console' }, bounds)
    return { token, expires_at }
  }

  signOut({ tokenId }: Principal): void {
    const token = this.#tokens.list().find(({ id }) => id === tokenId)
    if (!token?.expires_at)
      throw new HostError('conflict', 'This token did not come from a sign-in. Use "labhost token revoke".')
    this.#tokens.revoke(token.id)
  }

  #forgetExpired(): void {
    for (const [digest, { expires_at }] of this.#unused) if (expires_at <= Date.now()) this.#unused.delete(digest)
  }
}
