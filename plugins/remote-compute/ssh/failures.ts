import { HostError } from '#sdk'
import type { Target } from '../options.ts'
import { quote } from './quote.ts'

export const tailChars = 800

export function tail(log: string): string {
  return log.trim().slice(-tailChars)
}

/** ssh's own failure: nothing can be concluded from it about the work on the other side. */
export function unreachable({ alias, host = alias }: Target, log: string): HostError {
  return new HostError('unavailable', `Cannot reach "${alias}".${remedy(quote(host), log)} ssh said: ${tail(log)}`)
}

function remedy(host: string, log: string): string {
  if (/Permission denied \(.*(keyboard-interactive|password)/.test(log)) {
    return ` It wants a password or a one-time code, which labhost cannot type. Give the host "ControlMaster auto", "ControlPath ~/.ssh/%C" and "ControlPersist 8h" in your ssh config, then log in once in a terminal with: ssh ${host}. labhost reuses that connection while it lasts.`
  }
  if (log.includes('Host key verification failed')) {
    return ` Its host key is unknown, or has changed. Check the key in a terminal, with: ssh ${host}.`
  }
  return ''
}
