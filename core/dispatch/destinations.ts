import { toDomain } from '#lib/addresses'
import { maskSecrets } from '#lib/masking'
import type { Waiting } from '../../sdk/egress.ts'
import type { Admission, Destination } from '../egress/network.ts'
import { decidingRule, type Rule } from '../policy/rules.ts'
import { ask } from './ask.ts'
import type { Flight } from './call-state.ts'
import { defaultFor, denial, questionAbout } from './permission.ts'

/** Stands for a method in the approvals and saved rules about a domain, since those hold for every method. */
const anyMethod = 'network'

/** Applies the rules to each domain that one call connects to, and asks about one that is new to the session. */
export class Destinations implements Admission {
  readonly #flight: Flight
  readonly #admitted = new Set<string>()

  constructor(flight: Flight) {
    this.#flight = flight
  }

  check({ domain }: Destination): void {
    const rule = this.#ruleFor(domain)
    if (rule?.decision === 'deny') throw this.#denial(domain, rule)
  }

  async admit({ url, domain, isUnknown }: Destination, waiting: Waiting): Promise<void> {
    if (this.#admitted.has(domain)) return
    const flight = this.#flight
    const rule = this.#ruleFor(domain)
    const shown = { url: maskSecrets(url.origin + url.pathname), asked_by: flight.methodName }
    const common = { ...waiting, shown, asksOnce: true }

    // The call's own target has passed the rules already.
    if (domain !== flight.target) {
      const decision = rule?.decision ?? (this.#targetsDomains ? defaultFor(flight) : 'allow')
      if (decision === 'deny') throw this.#denial(domain, rule)
      if (decision === 'ask') await ask(flight, { ...common, ...questionAbout(flight, domain) })
    }

    if (isUnknown && !flight.approvedTargets.includes(domain) && !opensDomain(rule)) {
      const saved = decidingRule(flight.runtime.rules.inScope(flight.session), { method: anyMethod, target: domain })
      if (saved?.decision === 'deny') throw this.#denial(domain, saved)
      if (!opensDomain(saved)) {
        await ask(flight, {
          ...common,
          method: anyMethod,
          target: domain,
          subject: `This session's access to ${domain} and its subdomains`,
          remedy: `An operator can add '${domain}' to egress.domains in the config.`,
        })
        flight.runtime.network.grant(flight.session.id, domain)
      }
    }
    this.#admitted.add(domain)
  }

  /** The call was judged by a domain, so one that it is led on to is judged alike. */
  get #targetsDomains(): boolean {
    return this.#admitted.has(this.#flight.target)
  }

  /** A call that acts on something else has met the rules for any target already. */
  #ruleFor(domain: string): Rule | undefined {
    const { runtime, session, methodName } = this.#flight
    const rules = runtime.rules.inScope(session).filter(({ target }) => this.#targetsDomains || target !== '*')
    return decidingRule(rules, { method: methodName, target: domain })
  }

  #denial(domain: string, rule: Rule | undefined): Error {
    this.#flight.decisionId = rule?.id ?? null
    return denial(this.#flight, domain, rule)
  }
}

/** A pattern that was meant for files, such as `*.md`, must not open a country's domains. */
function opensDomain(rule: Rule | undefined): boolean {
  return rule?.decision === 'allow' && (rule.method === anyMethod || toDomain(rule.target) !== null)
}
