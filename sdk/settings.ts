/** Mildest first. */
export const logLevels = ['info', 'warn', 'error'] as const
export type LogLevel = (typeof logLevels)[number]

type Limit = `${'call' | 'approval' | 'activate' | 'idle' | 'drain'}Seconds` | 'requestBytes' | 'inputDepth'

export type Environment = Readonly<Record<string, string | undefined>>

export interface Mount {
  /** A real path. */
  readonly path: string
  /** The path as the operator gave it, which may pass through links. */
  readonly given: string
  readonly writable: boolean
}

/** The host's settings, after flags, variables and the config file have been weighed. */
export interface Settings {
  readonly dataDir: string
  readonly cacheDir: string
  readonly durability: 'normal' | 'full'
  /** Null when each session gets a folder of its own. */
  readonly workspace: string | null
  readonly serving: boolean
  readonly port: number
  readonly flags: ReadonlySet<string>
  readonly limits: Readonly<Record<Limit, number>>
  readonly log: { format: 'text' | 'json'; level?: LogLevel }
  readonly retention: { sessionDays?: number; auditDays?: number }
  readonly configFile: string | null
  /** Real paths of the code that the host runs. No call or cell may change them. */
  readonly codePaths: readonly string[]
  /** Real paths of the host's own folders and secret files. No call or cell may see them. */
  readonly privatePaths: readonly string[]
  readonly mounts: readonly Mount[]
  /** Real paths of folders that the operator says hold no secrets. */
  readonly unsearched: readonly string[]
  readonly sandbox: 'auto' | 'required' | 'off'
  readonly egress: {
    mode: 'ask' | 'open' | 'allowlist'
    domains: string[]
    origins: string[]
    machineNetwork: string[]
  }
  readonly secrets: Record<string, { env?: string; file?: string; projects: string[] }>
  /** Several users share the host. */
  readonly team: boolean
  readonly publicOrigins: readonly string[]
  /** A person can be asked. */
  readonly attended: boolean
  /** The cells are a person's own file, so they may run without a sandbox. */
  readonly ownCode: boolean
  readonly unattendedApproval: 'deny' | 'allow'
  /** The host's environment variables. Read these, not `process.env`, so that tests can set them. */
  readonly env: Environment
}
