import { z } from 'zod'
import { toDomain } from '#lib/addresses'
import { count, MiB, seconds, secondsOrZero } from '#lib/quantities'
import type { Plugin } from '../../sdk/plugin.ts'
import { logLevels } from '../../sdk/settings.ts'
import { ConfiguredRule } from '../policy/rules.ts'

const days = z.number().positive().max(36_500)

const originOf = (url: string): string => new URL(url).origin
const origin = z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }).transform(originOf)
const egressOrigin = z
  .url({ protocol: /^(https?|ftp)$/, error: 'expected an http, https or ftp URL' })
  .transform(originOf)
const domain = z.string().transform(toDomain).pipe(z.string('expected a domain, such as example.org'))

export const SandboxMode = z.enum(['auto', 'required', 'off'])
export const LogFormat = z.enum(['text', 'json'])
export const LogLevel = z.enum(logLevels)
export const Durability = z.enum(['normal', 'full'])
export const UnattendedApproval = z.enum(['deny', 'allow'])

const SecretSource = z
  .strictObject({
    /** The variable that holds it. Default: the one that has the secret's own name. */
    env: z.string().min(1).optional(),
    /** A file that holds it. */
    file: z.string().min(1).optional(),
    /** The projects whose cells may read it. */
    projects: z.array(z.string()).default([]),
  })
  .refine(({ env, file }) => !(env && file), 'expected env or file, not both')

const User = z.strictObject({
  /** An administrator reaches everyone's sessions, and any project. */
  role: z.enum(['administrator', 'member']).default('member'),
  /** Those that a member may use, beside `~NAME`. The first is the default. */
  projects: z.array(z.string().min(1)).default([]),
})

export const ConfigSchema = z.strictObject({
  /** The whole list, apart from the built-in ones. Default: the bundled plugins. */
  plugins: z.array(z.custom<Plugin>()).optional(),
  /** Each plugin's options, under its id. */
  options: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
  /** The feature flags that are on. Also `--flag`. */
  flags: z.array(z.string()).default([]),
  /** The store, the tokens and the stored files. Also `--data-dir`. Default: `~/.local/share/labhost` on Linux. */
  dataDir: z.string().min(1).optional(),
  /** Environments and tools, which can be built again. Default: `~/.cache/labhost` on Linux. */
  cacheDir: z.string().min(1).optional(),
  /** With `full`, even the audit rows of reads are synced before the reply. Also `LABHOST_DURABILITY`. */
  durability: Durability.default('normal'),
  /**
   * Where cells run. Also `--workspace`. Default: the working folder, or `~/labhost` if that is `/` or home. Under
   * `serve` or with a team, each session has its own.
   */
  workspace: z.string().min(1).optional(),
  /** For `serve`. Also `--port`. */
  port: z.int().min(0).max(65_535).default(8642),
  /** What is allowed, denied or asked about. One whose method matches nothing stops the start. */
  rules: z.array(ConfiguredRule).default([]),
  /** What a request gets when nobody is there to ask. Also `LABHOST_UNATTENDED_APPROVAL`. */
  unattendedApproval: UnattendedApproval.default('deny'),
  /**
   * With no working sandbox, `auto` runs only your own file, `required` does not start, and `off` runs every cell with
   * all your rights. Also `LABHOST_SANDBOX`.
   */
  sandbox: SandboxMode.default('auto'),
  /** Data outside the workspace, as `PATH` or `PATH:rw`. Also `--mount`. */
  mounts: z.array(z.string().min(1)).default([]),
  /** Folders that hold no secrets, and are too large to search for them. */
  unsearched: z.array(z.string().min(1)).default([]),
  egress: z
    .strictObject({
      /**
       * What a public domain that is not listed gets: a question, a pass or a refusal. `allowlist` also closes the
       * well-known archives.
       */
      mode: z.enum(['ask', 'open', 'allowlist']).default('ask'),
      /** Public domains that need no approval, with their subdomains. */
      domains: z.array(domain).default([]),
      /** Open to every method and cell in any mode, even at a private address. */
      origins: z.array(egressOrigin).default([]),
      /** The projects whose kernels have the machine's own network, where no rule and no audit sees them. */
      machineNetwork: z.array(z.string().min(1)).default([]),
    })
    .prefault({}),
  /** Where each `secret://NAME` is kept. */
  secrets: z.record(z.string().min(1), SecretSource).default({}),
  /** Its `users`, by name. It turns team mode on. */
  team: z.strictObject({ users: z.record(z.string().regex(/^(?!local$)[\w.@-]{1,100}$/), User) }).optional(),
  /** The addresses at which a reverse proxy shows this host. */
  publicOrigins: z.array(origin).default([]),
  /**
   * Its `format` and `level`, which are also `LABHOST_LOG_FORMAT` and `LABHOST_LOG_LEVEL`. The level is `info` for
   * JSON and `warn` for text, unless it is set.
   */
  log: z.strictObject({ format: LogFormat.default('text'), level: LogLevel.optional() }).prefault({}),
  /** What `labhost gc` deletes. Default: nothing. */
  retention: z
    .strictObject({
      /** Sessions that have not been used for this long. */
      sessionDays: days.optional(),
      /** Audit rows of this age, once their session is gone. */
      auditDays: days.optional(),
    })
    .default({}),
  limits: z
    .strictObject({
      /** The deadline of a method that declares none. Past it, `timeout`. */
      callSeconds: seconds.default(120),
      /** The wait for a person. Past it, `denied`. */
      approvalSeconds: seconds.default(900),
      /** A plugin's activation. Past it, `unavailable`. */
      activateSeconds: seconds.default(30),
      /** A plugin with no calls for this long is disposed, until its next call. */
      idleSeconds: seconds.default(300),
      /** How long the work under way gets to end when `serve` is asked to stop. Cells are then `lost`. */
      drainSeconds: secondsOrZero.default(30),
      /** An HTTP body, or a call from a cell. */
      requestBytes: count.default(16 * MiB),
      /** The nesting of arguments. */
      inputDepth: z.int().positive().max(500).default(64),
    })
    .prefault({}),
})

export type Config = z.input<typeof ConfigSchema>
export type ParsedConfig = z.output<typeof ConfigSchema>
