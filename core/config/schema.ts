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
    /** Default: the variable that has the secret's own name. */
    env: z.string().min(1).optional(),
    file: z.string().min(1).optional(),
    /** The projects whose cells may read it. */
    projects: z.array(z.string()).default([]),
  })
  .refine(({ env, file }) => !(env && file), 'expected env or file, not both')

const User = z.strictObject({
  role: z.enum(['administrator', 'member']).default('member'),
  /** The first is the default. */
  projects: z.array(z.string().min(1)).default([]),
})

export const ConfigSchema = z.strictObject({
  /** The whole list, apart from the built-in ones. Default: the bundled plugins. */
  plugins: z.array(z.custom<Plugin>()).optional(),
  /** Each plugin's options, under its id. */
  options: z.record(z.string(), z.record(z.string(), z.unknown())).default({}),
  flags: z.array(z.string()).default([]),
  dataDir: z.string().min(1).optional(),
  cacheDir: z.string().min(1).optional(),
  /** With `full`, each commit waits for the disk, so that a power cut loses none. */
  durability: Durability.default('normal'),
  workspace: z.string().min(1).optional(),
  port: z.int().min(0).max(65_535).default(8642),
  rules: z.array(ConfiguredRule).default([]),
  unattendedApproval: UnattendedApproval.default('deny'),
  sandbox: SandboxMode.default('auto'),
  /** Data outside the workspace, as `PATH` or `PATH:rw`. */
  mounts: z.array(z.string().min(1)).default([]),
  /** Folders that hold no secrets, and are too large to search for them. */
  unsearched: z.array(z.string().min(1)).default([]),
  egress: z
    .strictObject({
      mode: z.enum(['ask', 'open', 'allowlist']).default('ask'),
      domains: z.array(domain).default([]),
      /** Open to every method and cell in any mode, even at a private address. */
      origins: z.array(egressOrigin).default([]),
      /** The projects whose kernels have the machine's own network, where no rule and no audit sees them. */
      machineNetwork: z.array(z.string().min(1)).default([]),
    })
    .prefault({}),
  /** Where each `secret://NAME` is kept. */
  secrets: z.record(z.string().min(1), SecretSource).default({}),
  /** Turns team mode on. */
  team: z.strictObject({ users: z.record(z.string().regex(/^(?!local$)[\w.@-]{1,100}$/), User) }).optional(),
  /** The addresses at which a reverse proxy shows this host. */
  publicOrigins: z.array(origin).default([]),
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
      /** The deadline of a method that declares none. */
      callSeconds: seconds.default(120),
      approvalSeconds: seconds.default(900),
      activateSeconds: seconds.default(30),
      /** A plugin with no calls for this long is disposed. */
      idleSeconds: seconds.default(300),
      /** How long the work under way gets to end when a server is asked to stop. */
      drainSeconds: secondsOrZero.default(30),
      requestBytes: count.default(16 * MiB),
      inputDepth: z.int().positive().max(500).default(64),
    })
    .prefault({}),
})

export type Config = z.input<typeof ConfigSchema>
export type ParsedConfig = z.output<typeof ConfigSchema>
