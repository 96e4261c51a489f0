import { mapStrings, maskSecrets } from '#lib/masking'
import { type LogLevel, logLevels } from '../sdk/settings.ts'

export interface LogSettings {
  format: 'text' | 'json'
  /** Default: `warn` for text, which a person watches, and `info` for JSON, which is kept. */
  level?: LogLevel
}

/** Text shows only the message, so that must make sense without these. */
export interface LogFields {
  /** Default: `warn`. */
  level?: LogLevel
  /** A name for programs to match, since messages may be reworded. */
  event?: string
  [name: string]: unknown
}

export type Log = (message: string, fields?: LogFields) => void

interface Outlet {
  /** Default: stderr. */
  write?: (line: string) => void
  /** Masks the values that are known to be secret. What only looks like a secret is masked in any case. */
  mask?: (text: string) => string
}

export function createLog({ format, level: least }: LogSettings, { write, mask = String }: Outlet = {}): Log {
  const shown: readonly LogLevel[] = logLevels.slice(logLevels.indexOf(least ?? (format === 'json' ? 'info' : 'warn')))
  const masked = (text: string): string => maskSecrets(mask(text))
  return (message, { level = 'warn', ...fields } = {}) => {
    if (!shown.includes(level)) return
    const line =
      format === 'json'
        ? JSON.stringify({ time: new Date(), level, pid: process.pid, ...mapStrings({ message, ...fields }, masked) })
        : masked(message)
    if (write) write(line)
    else process.stderr.write(format === 'json' ? `${line}\n` : `labhost: ${line}\n`)
  }
}
