import { eq } from 'drizzle-orm'
import { bareHost, isInDomain, isPrivateHost, toDomain } from '#lib/addresses'
import { clip } from '#lib/wording'
import { type Database, type Egress, HostError, type Settings } from '#sdk'
import type { Waiting } from '../../sdk/egress.ts'
import type { LoadedPlugin } from '../plugins/declaration.ts'
import type { Registry } from '../plugins/registry.ts'
import { grantedDomains } from '../store/tables.ts'
import type { Transport } from './transport.ts'

export interface Destination {
  url: URL
  domain: string
  /** The operator named this very origin, so its address may be a private one. */
  isConfigured: boolean
  /** In `ask` mode, a domain that has yet to be opened to the session. */
  isUnknown: boolean
}

/** What the rules, and a person, make of a call's destinations. Both throw to refuse. */
export interface Admission {
  check(destination: Destination): void
  admit(destination: Destination, waiting: Waiting): Promise<void>
}

interface Sender {
  plugin: LoadedPlugin
  /** Absent for connections that outlive a call. */
  call?: { sessionId: string; signal: AbortSignal; admission: Admission; egress?: Settings['egress'] }
}

const web = ['http:', 'https:']

/** Decides where requests may go, and gives each sender a client that goes nowhere else. */
export class Network {
  readonly #db: Database
  readonly #settings: Settings
  readonly #registry: Registry
  #transport?: Promise<Transport>

  constructor(db: Database, settings: Settings, registry: Registry) {
    this.#db = db
    this.#settings = settings
    this.#registry = registry
  }

  egressFor(sender: Sender): Egress {
    const { call } = sender
    // Before any look-up, since a name alone can carry data out.
    const admit = async (destination: Destination, waiting: Waiting): Promise<Destination> => {
      await call?.admission.admit(destination, waiting)
      return destination
    }
    const vet = (url: string | URL): Destination => this.#vet(url, [...web, 'ftp:'], sender)
    const signal = call?.signal
    return {
      check(url) {
        const destination = vet(url)
        call?.admission.check(destination)
      },
      fetch: async (url, { onWait, loopbackPort, ...request } = {}) => {
        const either = AbortSignal.any([request.signal, signal].filter((each) => each !== undefined))
        const admitStep = (step: string | URL): Promise<Destination> =>
          admit(this.#vet(step, web, sender, loopbackPort), { signal: either, onWait })
        return (await this.#connect()).fetch(url, { ...request, signal: either }, admitStep)
      },
      tunnel: async (url, second) => (await this.#connect()).tunnel(await admit(vet(url), { signal }), second),
      route: async (url) => (await this.#connect()).route(await admit(vet(url), { signal })),
      grant: (text) => {
        const domain = toDomain(text)
        if (!domain || !call)
          throw new HostError('invalid_input', `"${clip(text, 100)}" is not a domain that a session can be granted.`)
        this.grant(call.sessionId, domain)
      },
    }
  }

  grant(sessionId: string, domain: string): void {
    this.#db.insert(grantedDomains).values({ session_id: sessionId, domain }).onConflictDoNothing().run()
  }

  async close(): Promise<void> {
    await (await this.#transport)?.close()
  }

  /** A caller that brings settings of its own goes only where this host's would let it go too. */
  #vet(address: string | URL, protocols: string[], sender: Sender, loopbackPort?: number): Destination {
    const url = URL.canParse(String(address)) ? new URL(address) : null
    if (!url || !protocols.includes(url.protocol)) {
      throw new HostError('invalid_input', `"${clip(String(address), 200)}" is not an http or https URL.`)
    }
    if (url.username || url.password)
      throw new HostError('invalid_input', `The URL for ${url.host} holds a user name or password. Leave them out.`)

    const ours = this.#judge(url, this.#settings.egress, sender, loopbackPort)
    const theirs = sender.call?.egress ? this.#judge(url, sender.call.egress, sender, loopbackPort) : ours
    return {
      ...ours,
      isConfigured: ours.isConfigured && theirs.isConfigured,
      isUnknown: ours.isUnknown || theirs.isUnknown,
    }
  }

  #judge(url: URL, egress: Settings['egress'], { plugin, call }: Sender, loopbackPort?: number): Destination {
    const { mode, origins } = egress
    const domain = bareHost(url.hostname)
    // A plugin's own origins are for it alone: a mirror or a model server is not thereby open to web requests.
    const own = [...this.#registry.reachOf(plugin).origins, loopbackPort && `http://127.0.0.1:${loopbackPort}`]
    const isConfigured = origins.includes(url.origin) || own.includes(url.origin)
    if (!isConfigured && isPrivateHost(domain)) throw privateAddress(url.origin)
    const isUnknown =
      !isConfigured &&
      mode !== 'open' &&
      !this.#domains(egress, call?.sessionId).some((known) => isInDomain(domain, known))
    // A name with no dot is a machine nearby. As a domain with its subdomains, "org" would be far too much.
    if (isUnknown && !/[.:]/.test(domain)) throw privateAddress(url.origin)
    if (isUnknown && (mode === 'allowlist' || !call)) {
      throw new HostError(
        'denied',
        `${domain} is not on the network allowlist. Request access to it for this session, or an operator can add it to egress.domains.`,
      )
    }
    return { url, domain, isConfigured, isUnknown }
  }

  #domains({ domains }: Settings['egress'], sessionId = ''): string[] {
    const granted = this.#db.select().from(grantedDomains).where(eq(grantedDomains.session_id, sessionId)).all()
    const declared = this.#registry.plugins.flatMap((plugin) => this.#registry.reachOf(plugin).domains)
    return [...domains, ...declared, ...granted.map(({ domain }) => domain)]
  }

  #connect(): Promise<Transport> {
    // undici takes a while to load, and many commands never reach the network.
    this.#transport ??= import('./transport.ts').then(({ Transport }) => new Transport(this.#settings.env))
    return this.#transport
  }
}

export function privateAddress(place: string): HostError {
  return new HostError(
    'denied',
    `${place} is a private, loopback or link-local address. An operator can allow it by adding its origin to egress.origins.`,
  )
}
