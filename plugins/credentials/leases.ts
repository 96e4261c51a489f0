import { randomBytes } from 'node:crypto'
import { type Call, HostError } from '#sdk'

const maxOutstanding = 1024

interface Terms {
  name: string
  purpose: string
}

interface Lease extends Terms {
  holder: string
  expiresAt: number
}

/** One session's unredeemed leases. */
export class Leases {
  readonly #byToken = new Map<string, Lease>()

  issue(terms: Terms, seconds: number, call: Call): string {
    this.#voidWhere(hasExpired)
    if (this.#byToken.size >= maxOutstanding) {
      throw new HostError('rate_limited', `${maxOutstanding} leases are unredeemed. Redeem some, or let them expire.`)
    }
    const token = randomBytes(32).toString('base64url')
    this.#byToken.set(token, { ...terms, holder: holderOf(call), expiresAt: performance.now() + seconds * 1000 })
    return token
  }

  /** Any attempt uses the lease up, since a token in the wrong hands has leaked. */
  redeem(token: string, call: Call): Terms {
    const lease = this.#byToken.get(token)
    this.#byToken.delete(token)
    if (!lease || hasExpired(lease)) {
      throw new HostError('denied', 'This lease is unknown, used, expired or void. Issue a new one.')
    }
    if (lease.holder !== holderOf(call)) {
      throw new HostError(
        'denied',
        'This lease was issued to another cell or call, and is now void. Issue and redeem in one cell, or use credentials.get.',
      )
    }
    return { name: lease.name, purpose: lease.purpose }
  }

  voidAll(name: string): void {
    this.#voidWhere((lease) => lease.name === name)
  }

  #voidWhere(isVoid: (lease: Lease) => boolean): void {
    for (const [token, lease] of this.#byToken) if (isVoid(lease)) this.#byToken.delete(token)
  }
}

function hasExpired({ expiresAt }: Lease): boolean {
  return performance.now() >= expiresAt
}

function holderOf({ frameId, caller, actionId }: Call): string {
  return JSON.stringify([frameId, caller.generation, actionId])
}
