import { didYouMean } from '#lib/wording'
import { definePlugin, HostError, type Session } from '#sdk'
import { Leases } from './leases.ts'
import { methods } from './methods.ts'

/** Every stored text is searched for every value that a session has offered, so their number is bounded. */
const maxValues = 256

export default definePlugin({
  id: 'credentials',
  apiVersion: 1,
  summary: 'Keys and passwords that live only in memory.',
  methods,

  activate({ secrets, sessionMemory }) {
    const valuesOf = sessionMemory('values', () => new Map<string, string>())
    const offeredIn = sessionMemory('offered', () => new Set<string>())
    const leasesOf = sessionMemory('leases', () => new Leases())

    function namesIn(session: Session): string[] {
      return [...new Set([...valuesOf(session).keys(), ...(session.remote ? [] : secrets.grantedTo(session))])].sort()
    }

    function lookUp(session: Session, name: string): string {
      const names = namesIn(session)
      if (names.includes(name)) return valuesOf(session).get(name) ?? secrets.resolve(`secret://${name}`)
      if (secrets.grantedTo(session).includes(name))
        throw new HostError(
          'denied',
          `"${name}" is the host's, and does not go to a target. Give this session one with credentials.set.`,
        )
      throw new HostError(
        'not_found',
        `This session has no credential "${name}".${didYouMean(name, names)} Set it with credentials.set, or an operator can grant it to the project under "secrets" in the config.`,
      )
    }

    return {
      set: {
        // Here and not in the handler: the value is already in a cell, whether or not the call is allowed.
        guard({ name, value }, { session, notice }) {
          const offered = offeredIn(session)
          if (offered.size >= maxValues && !offered.has(value)) {
            throw new HostError('too_large', `A session takes at most ${maxValues} credential values. Open a new one.`)
          }
          offered.add(value)
          // A key read from a file ends in a newline, and is then used without it.
          if (!secrets.learn(session, value.trim())) {
            notice('unmasked_credential', `The value of "${name}" is too short to mask, so stored cells may show it.`)
          }
          return undefined
        },
        handle({ name, value }, { session }) {
          valuesOf(session).set(name, value)
          leasesOf(session).voidAll(name)
          return { ok: true, name }
        },
      },

      list: (_, { session }) => namesIn(session),

      async get(input, { invoke }) {
        const { token } = methods.issue.output.parse(await invoke('credentials.issue', input))
        return methods.redeem.output.parse(await invoke('credentials.redeem', { token })).value
      },

      issue({ name, purpose, ttl_seconds }, call) {
        lookUp(call.session, name)
        const token = leasesOf(call.session).issue({ name, purpose }, ttl_seconds, call)
        return { token, name, purpose, expires_in: ttl_seconds, single_use: true }
      },

      redeem({ token }, call) {
        const { name, purpose } = leasesOf(call.session).redeem(token, call)
        call.attest({ name, purpose })
        return { name, value: lookUp(call.session, name), purpose }
      },
    }
  },
})
