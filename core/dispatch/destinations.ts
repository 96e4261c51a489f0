import { toDomain } from '#lib/addresses'
import { maskSecrets } from '#lib/masking'
import type { Waiting } from '../../sdk/egress.ts'
import type { Rule } from '../../sdk/rule.ts'
import type { Admission, Destination, Network } from '../egress/network.ts'
import { decidingRule } from '../policy/rules.ts'
import { ask } from './ask.ts'
import type { CallState } from './call-state.ts'
import { defaultFor, denial, type PermissionParts, questionAbout } from './permission.ts'

export interface DestinationParts extends PermissionParts {
  network: Network
}

/** Stands for a method in the approvals and saved rules about a domain, since those hold for every method. */
const anyMethod = 'network'

/** Applies the rules to each domain that one call connects to, and asks about one that is new to the session. */
export class Destinations implements Admission {
  readonly #state: CallState
  readonly #parts: DestinationParts
  readonly #admitted = new Set<string>()

  constructor(state: CallState, parts: DestinationParts) {
    this.#parts = parts
    this.#state = state
  }

  check({ domain }: Destination): void {
    const rule = this.#ruleFor(domain)
    if (rule?.decision === 'deny') throw this.#denial(domain, rule)
  }

  async admit({ url, domain, isUnknown }: Destination, waiting: Waiting): Promise<void> {
    if (this.#admitted.has(domain)) return
    const state = this.#state
    const rule = this.#ruleFor(domain)
    const shown = { url: maskSecrets(url.origin + url.pathname), asked_by: state.request.method }
    const common = { ...waiting, shown, asksOnce: true }

    // The call's own target has passed the rules already.
    if (domain !== state.target) {
      const decision = rule?.decision ?? (this.#targetsDomains ? defaultFor(state) : 'allow')
      if (decision === 'deny') throw this.#denial(domain, rule)
      if (decision === 'ask') await ask(this.#parts, state, { ...common, ...questionAbout(state, domain) })
    }

    if (isUnknown && !state.approvedTargets.includes(domain) && !opensDomain(rule)) {
      const saved = decidingRule(this.#parts.rules.inScope(state.call.caller), { method: anyMethod, target: domain })
      if (saved?.decision === 'deny') throw this.#denial(domain, saved)
      if (!opensDomain(saved)) {
        await ask(this.#parts, state, {
          ...common,
          method: anyMethod,
          target: domain,
          subject: `This session's access to ${domain} and its subdomains`,
          remedy: `An operator can add '${domain}' to egress.domains in the config.`,
        })
        this.#parts.network.grant(state.call.session.id, domain)
      }
    }
    this.#admitted.add(domain)
  }

  /** The call was judged by a domain, so one that it is led on to is judged alike. */
  get #targetsDomains(): boolean {
    return this.#admitted.has(this.#state.target)
  }

  /** A call that acts on something else has met the rules for any target already. */
  #ruleFor(domain: string): Rule | undefined {
    const { caller, method } = this.#state.request
    const rules = this.#parts.rules.inScope(caller).filter(({ target }) => this.#targetsDomains || target !== '*')
    return decidingRule(rules, { method, target: domain })
  }

  #denial(domain: string, rule: Rule | undefined): Error {
    this.#state.decisionId = rule?.id ?? null
    return denial(this.#state, domain, rule)
  }
}

/** A pattern that was meant for files, such as `*.md`, must not open a country's domains. */
function opensDomain(rule: Rule | undefined): boolean {
  return rule?.decision === 'allow' && (rule.method === anyMethod || toDomain(rule.target) !== null)
}
