import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { homedir } from 'node:os'
import { delimiter, dirname, resolve } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { newId } from '#lib/ids'
import { HostError, type Settings, trustedFolders, trustedPath, trustedProgram } from '#sdk'
import type { Options, Target } from '../options.ts'
import { tail, tailChars, unreachable } from './failures.ts'
import { afterLogin, bootstrap } from './login.ts'
import { CutOff, Reader } from './reader.ts'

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

/** Runs scripts on targets, through the system's OpenSSH. */
export class Ssh {
  readonly #settings: Settings
  readonly #config?: string

  constructor({ sshConfig }: Options, settings: Settings) {
    this.#settings = settings
    this.#config = sshConfig && resolve(dirname(settings.configFile ?? '.'), sshConfig.replace(/^~(?=\/)/, homedir()))
  }

  /** All that the script prints. It fails unless the script exits with 0. */
  text(target: Target, { script, ...exchange }: Exchange): Promise<string> {
    const end = newId('end')
    // Not joined by &&, under which a script's `set -e` would do nothing.
    const ended = `(\n${script}\n)\ncode=$?; [ $code = 0 ] || exit $code; printf ${end}`
    return this.read(target, { ...exchange, script: ended }, (reader) => reader.until(end, maxTextBytes))
  }

  /** Hands what the script prints to `consume`, without whatever the login printed before it. */
  async read<Result>(
    target: Target,
    exchange: Exchange,
    consume: (reader: Reader) => Promise<Result>,
  ): Promise<Result> {
    const { purpose, script, input = [], signal, seconds = 90 } = exchange
    signal.throwIfAborted()
    const child = this.#spawn(target)
    const stop = new AbortController()
    const fail = (reason: unknown): void => stop.abort(reason)
    const abort = (): void => fail(signal.reason)
    const late = new HostError('timeout', `Could not ${purpose}: "${target.alias}" did not answer in ${seconds} s.`)
    const deadline = seconds === null ? undefined : setTimeout(fail, seconds * 1000, late)
    signal.addEventListener('abort', abort)
    stop.signal.addEventListener('abort', () => {
      child.kill()
      child.stdout.destroy()
    })

    let log = ''
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-4 * tailChars)
    })
    const closed = new Promise((done) => child.on('error', fail).on('close', done))
    const begin = newId('begin')
    async function* sent(): AsyncIterable<string | Uint8Array> {
      yield afterLogin(target.setup, `printf ${begin}\n${script}`)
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
      if (child.exitCode === 255 || child.exitCode === null) throw unreachable(target, log)
      const ending = `${culprit} ended with status ${child.exitCode}. ${tail(log)}`.trim()
      throw new HostError('failed', `Could not ${purpose} on "${target.alias}": ${ending}`)
    } finally {
      clearTimeout(deadline)
      signal.removeEventListener('abort', abort)
      stop.abort()
      child.stderr.destroy()
    }
  }

  #spawn({ alias, host = alias }: Target): ChildProcessWithoutNullStreams {
    const ssh = trustedProgram('ssh', this.#settings)
    if (!ssh) throw new HostError('unavailable', "There is no ssh on the host's PATH. Install the OpenSSH client.")
    const config = this.#config ? ['-F', trustedPath(this.#config, this.#settings)] : []
    return spawn(ssh, [...config, '-T', ...sshOptions, '--', host, bootstrap], {
      cwd: '/',
      env: {
        ...this.#settings.env,
        PATH: trustedFolders(this.#settings).join(delimiter),
        SSH_ASKPASS_REQUIRE: 'never',
      },
      // A jump host's ssh is not in batch mode. With no terminal, it cannot prompt either.
      detached: true,
    })
  }
}
