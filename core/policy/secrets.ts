import { readFileSync } from 'node:fs'
import { mapStrings, maskValues, unfinishedSecretLength } from '#lib/masking'
import { orElse } from '#lib/or-else'
import { HostError, messageOf, type Secrets, type Session, type Settings } from '#sdk'

const scheme = 'secret://'
/** Masking anything shorter would shred ordinary text, and show the value by its gaps. */
const shortestMasked = 4

/** Resolves the config's references to keys, and knows which values must never be stored or shown. */
export class SecretBroker implements Secrets {
  readonly #settings: Settings
  readonly #onLearnt: (session: Session) => void
  #everywhere: string[] = []
  // Kept apart, so that one session can neither test for another's values nor blank its output.
  readonly #bySession = new Map<string, string[]>()

  constructor(settings: Settings, onLearnt: (session: Session) => void) {
    this.#settings = settings
    this.#onLearnt = onLearnt
    // One with no value is reported to whoever needs it, when they do.
    for (const name of Object.keys(settings.secrets)) orElse(() => this.resolve(scheme + name))
  }

  resolve(text: string): string {
    const value = text.startsWith(scheme) ? this.#read(text.slice(scheme.length)) : text
    this.#everywhere = including(this.#everywhere, value)
    return value
  }

  grantedTo({ project }: Session): string[] {
    return Object.entries(this.#settings.secrets).flatMap(([name, { projects }]) =>
      projects.includes(project) ? [name] : [],
    )
  }

  learn(session: Session, value: string): boolean {
    const before = this.#bySession.get(session.id) ?? []
    const after = including(before, value)
    this.#bySession.set(session.id, after)
    if (after !== before) this.#onLearnt(session)
    return after.includes(value)
  }

  mask<Value>(session: Pick<Session, 'id'>, value: Value): Value {
    const known = this.#known(session.id)
    return known.length === 0 ? value : mapStrings(value, (text) => maskValues(text, known))
  }

  knowsAny({ id }: Session): boolean {
    return this.#known(id).length > 0
  }

  maskPiece(session: Session, text: string): { masked: string; rest: string } {
    const whole = this.mask(session, text)
    const end = whole.length - unfinishedSecretLength(whole, this.#known(session.id))
    return { masked: whole.slice(0, end), rest: whole.slice(end) }
  }

  /** For the log, which all sessions share. */
  maskAll(text: string): string {
    return maskValues(text, [...this.#bySession.values(), this.#everywhere].flat())
  }

  endSession(id: string): void {
    this.#bySession.delete(id)
  }

  #known(sessionId: string): string[] {
    const own = this.#bySession.get(sessionId)
    return own ? [...own, ...this.#everywhere] : this.#everywhere
  }

  #read(name: string): string {
    const { secrets, env } = this.#settings
    const { file, env: variable = name } = (Object.hasOwn(secrets, name) && secrets[name]) || {}
    try {
      const value = (file ? readFileSync(file, 'utf8') : env[variable])?.trim()
      if (!value) throw new Error(file ? `${file} is empty` : `the variable ${variable} is not set`)
      return value
    } catch (error) {
      throw new HostError(
        'unavailable',
        `${scheme}${name} has no value: ${messageOf(error)}. Set it, or say where it is in the setting "secrets".`,
      )
    }
  }
}

/** Adds the value, and the spellings that it takes in JSON, in Python's repr and in a URL. */
function including(known: string[], value: string): string[] {
  if (value.length < shortestMasked || known.includes(value)) return known
  const escaped = JSON.stringify(value).slice(1, -1)
  const spellings = [
    value,
    escaped,
    JSON.stringify(escaped).slice(1, -1),
    new URLSearchParams([['', value]]).toString().slice(1),
  ]
  return [...new Set([...known, ...spellings, escaped.replaceAll('\\"', '"').replaceAll("'", "\\'")])]
}
