import { HostError } from '#sdk'
import { quote, quotePath } from '../ssh/quote.ts'
import type { Probe, Registration } from './methods.ts'

const shellSyntax = /[;&|<>`$\r\n\0]/

/** The one command that proves a registration. */
export function probeCommand(registration: Pick<Registration, 'probe' | 'verify_command' | 'script'>): string {
  const probe = probeOf(registration)
  const subject = probe.kind === 'path_exists' ? probe.path : probe.binary
  if (!subject.trim()) throw bad('Give a script, a probe or a verify_command, so that there is something to check.')
  refuseSyntax(subject)
  if (probe.kind === 'path_exists') return `test -e ${quotePath(subject)}`
  return `which -- ${subject.includes('/') ? quotePath(subject) : quote(subject)}`
}

function probeOf({ probe, verify_command, script }: Parameters<typeof probeCommand>[0]): Probe {
  if (!verify_command) return probe ?? { kind: 'path_exists', path: script }
  if (probe) throw bad('Give either probe or verify_command, not both.')
  refuseSyntax(verify_command)
  const [, program, ...spellings] =
    /^(test +-e|which) +(?:'([^']+)'|"([^"]+)"|([^\s'"\\]+))$/.exec(verify_command.trim()) ?? []
  const subject = spellings.find(Boolean)
  if (!subject) throw bad('verify_command must be "test -e PATH" or "which BINARY". Quote a path that has spaces.')
  return program === 'which' ? { kind: 'executable_exists', binary: subject } : { kind: 'path_exists', path: subject }
}

function refuseSyntax(text: string): void {
  const found = shellSyntax.exec(text)
  if (found) throw bad(`A probe names one path or program, and cannot hold ${JSON.stringify(found[0])}.`)
}

function bad(message: string): HostError {
  return new HostError('invalid_input', message)
}
