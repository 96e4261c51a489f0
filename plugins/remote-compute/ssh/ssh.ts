import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { addAbortListener } from 'node:events'
import { homedir } from 'node:os'
import { delimiter, dirname, resolve } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { newId } from '#lib/ids'
import { HostError, type PluginContext, trustedFolders, trustedPath, trustedProgram } from '#sdk'
import type { Options, TargetOptions } from '../options.ts'
import { afterLogin, bootstrap } from './login.ts'
import { quote } from './quote.ts'
import { CutOff, Reader } from './reader.ts'

export type Context = Pick<PluginContext<Options>, 'options' | 'settings'>

interface Exchange {
  /** Finishes the sentence "Could not …". */
  purpose: string
  /** Bash. It must not exit with 255, by which ssh reports its own failures. */
  script: string
  /** The script's stdin. */
  input?: AsyncIterable<Uint8Array>
  signal: AbortSignal
  /** Default: 90. Null is for transfers, which end only when the connection goes silent. */
  seconds?: number | null
}

const sshOptions = [
  'BatchMode=yes',
  'StrictHostKeyChecking=yes',
  'ConnectTimeout=15',
  'ServerAliveInterval=15',
  // This still uses the user's master connection, but never becomes one, which would outlive the call.
  'ControlMaster=no',
  // A cell's command runs over there, and gets nothing that leads back here.
  'ForwardAgent=no',
  'ForwardX11=no',
  'ClearAllForwardings=yes',
  'RemoteCommand=none',
].flatMap((option) => ['-o', option])

const maxTextBytes = 64 * 2 ** 20

const tailChars = 800

export function tail(log: string): string {
  return log.trim().slice(-tailChars)
}

/** Runs scripts on one target, through the system's OpenSSH. */
export class Ssh {
  readonly #context: Context
  readonly #login: { alias: string; host: string; setup: string }

  constructor(context: Context, alias: string, { host = alias, setup }: TargetOptions) {
    this.#context = context
    this.#login = { alias, host, setup }
  }

  /** All that the script prints. It fails unless the script exits with 0. */
  text({ script, ...exchange }: Exchange): Promise<string> {
    const end = newId('end')
    // Not joined by &&, under which a script's `set -e` would do nothing.
    const ended = `(\n${script}\n)\ncode=$?; [ $code = 0 ] || exit $code; printf ${end}`
    return this.read({ ...exchange, script: ended }, (reader) => reader.until(end, maxTextBytes))
  }

  /** Hands what the script prints to `consume`, without whatever the login printed before it. */
  async read<Result>(exchange: Exchange, consume: (reader: Reader) => Promise<Result>): Promise<Result> {
    const { alias, host, setup } = this.#login
    const { purpose, script, input = [], signal, seconds = 90 } = exchange
    signal.throwIfAborted()
    const stop = new AbortController()
    const child = this.#spawn(stop.signal)
    const fail = (reason: unknown): void => stop.abort(reason)
    const late = new HostError('timeout', `Could not ${purpose}: "${alias}" did not answer in ${seconds} s.`)
    const deadline = seconds === null ? undefined : setTimeout(fail, seconds * 1000, late)
    const listener = addAbortListener(signal, () => fail(signal.reason))
    addAbortListener(stop.signal, () => child.stdout.destroy())

    let log = ''
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-4 * tailChars)
    })
    const closed = new Promise((done) => child.on('error', fail).on('close', done))
    const begin = newId('begin')
    async function* sent(): AsyncIterable<string | Uint8Array> {
      yield afterLogin(setup, `printf ${begin}\n${script}`)
      try {
        yield* input
      } catch (error) {
        fail(error)
      }
    }
    // A broken pipe is explained by the exit status.
    pipeline(sent, child.stdin).catch(() => {})

    let culprit = 'the login, by its profile or the setup,'
    try {
      const reader = new Reader(child.stdout)
      await reader.until(begin)
      culprit = 'it'
      return await consume(reader)
    } catch (error) {
      stop.signal.throwIfAborted()
      if (!(error instanceof CutOff)) throw error
      // A proxy command may hold stderr open after ssh has gone.
      await Promise.race([closed, sleep(2000, undefined, { ref: false })])
      if (child.exitCode === 255 || child.exitCode === null) {
        // ssh's own failure: nothing can be concluded from it about the work on the other side.
        throw new HostError('unavailable', `Cannot reach "${alias}".${remedy(quote(host), log)} ssh said: ${tail(log)}`)
      }
      const ending = `${culprit} ended with status ${child.exitCode}. ${tail(log)}`.trim()
      throw new HostError('failed', `Could not ${purpose} on "${alias}": ${ending}`)
    } finally {
      clearTimeout(deadline)
      listener[Symbol.dispose]()
      stop.abort()
      child.stderr.destroy()
    }
  }

  #spawn(signal: AbortSignal): ChildProcessWithoutNullStreams {
    const { options, settings } = this.#context
    const ssh = trustedProgram('ssh', settings)
    if (!ssh) throw new HostError('unavailable', "There is no ssh on the host's PATH. Install the OpenSSH client.")
    const file = options.sshConfig?.replace(/^~(?=\/)/, homedir())
    const config = file ? ['-F', trustedPath(resolve(dirname(settings.configFile ?? '.'), file), settings)] : []
    const env = { ...settings.env, PATH: trustedFolders(settings).join(delimiter), SSH_ASKPASS_REQUIRE: 'never' }
    const args = [...config, '-T', ...sshOptions, '--', this.#login.host, bootstrap]
    // A jump host's ssh is not in batch mode. Detached, it has no terminal, and so cannot prompt either.
    return spawn(ssh, args, { cwd: '/', env, signal, detached: true })
  }
}

function remedy(host: string, log: string): string {
  if (/Permission denied \(.*(keyboard-interactive|password)/.test(log)) {
    return ` It wants a password or a one-time code, which labhost cannot type. Give the host "ControlMaster auto", "ControlPath ~/.ssh/%C" and "ControlPersist 8h" in your ssh config, then log in once in a terminal with: ssh ${host}. labhost reuses that connection while it lasts.`
  }
  const isUnverified = log.includes('Host key verification failed')
  return isUnverified ? ` Its host key is unknown, or has changed. Check the key in a terminal, with: ssh ${host}.` : ''
}
