import { z } from 'zod'
import { describeIssues } from '#lib/wording'
import { ConfigError, type Environment, type Method, type Plugin, type Service } from '#sdk'
import { decisions, effects } from '../../sdk/method.ts'
import { apiVersion } from '../../sdk/plugin.ts'
import type { Need } from '../../sdk/refs.ts'

/** A plugin whose declaration has been checked, and whose options have been parsed. */
export interface LoadedPlugin {
  id: string
  declaration: Plugin
  options: unknown
  methods: Record<string, Method>
  needs: Record<string, Need>
  provides: Record<string, Service>
}

const callable = z.custom((value) => typeof value === 'function', 'expected a function')
const groupName = z.string().regex(/^[a-z][a-z0-9_]*$/, 'expected snake_case')
const reference = z.looseObject({ kind: z.enum(['service', 'extension point']), id: z.string() })

const MethodShape = z
  .strictObject({
    name: z
      .string()
      .regex(/^[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)*$/, 'expected dotted snake_case, such as "dna.gc_content"'),
    summary: z.string().min(1),
    description: z.string().optional(),
    example: z.string().optional(),
    input: z.instanceof(z.ZodObject, { error: 'expected z.strictObject({ … })' }),
    output: z.instanceof(z.ZodType, { error: 'expected a zod schema' }),
    policy: z.strictObject({
      effect: z.enum(effects),
      default: z.enum(decisions),
      group: z.union([groupName, z.array(groupName)]).optional(),
      essential: z.boolean().optional(),
      follows: z.string().optional(),
      guarded: z.boolean().optional(),
      urgent: z.boolean().optional(),
      untrusted: z.boolean().optional(),
      taped: z.boolean().optional(),
      target: callable.optional(),
      secret: z.array(z.string()).optional(),
    }),
    flag: z.string().optional(),
    timeout: z.number().positive().max(2_000_000).nullish(),
    quiet: z.boolean().optional(),
    viewable: z.boolean().optional(),
    takesBigInts: z.boolean().optional(),
  })
  .refine(
    ({ viewable, policy }) => !viewable || policy.effect === 'read',
    'a viewable method must have the effect "read"',
  )

const PluginShape = z.strictObject({
  id: z.string().regex(/^(?!core$)[a-z][a-z0-9-]*$/, 'expected lower case with dashes, other than "core"'),
  apiVersion: z.literal(apiVersion, `this labhost speaks plugin API ${apiVersion}`),
  summary: z.string().optional(),
  options: z.instanceof(z.ZodType, { error: 'expected a zod schema' }).optional(),
  optionsUnder: z.string().optional(),
  env: z.record(z.string(), z.string()).optional(),
  methods: z.record(z.string(), MethodShape).optional(),
  needs: z.record(z.string(), reference).optional(),
  provides: z.record(z.string(), reference).optional(),
  contributes: z.array(z.looseObject({ point: z.string(), id: z.string() })).optional(),
  migrations: z.array(z.union([z.string(), callable])).optional(),
  masks: z.array(z.looseObject({ columns: z.array(z.string()) })).optional(),
  python: z.instanceof(URL).optional(),
  eager: z.boolean().optional(),
  activate: callable.optional(),
  flags: callable.optional(),
  network: callable.optional(),
  scrub: callable.optional(),
  preflight: callable.optional(),
  recover: callable.optional(),
  cleansUp: callable.optional(),
  retain: callable.optional(),
  ownFiles: callable.optional(),
  diagnose: callable.optional(),
})

type Configured = Record<string, Record<string, unknown>>

export function loadPlugins(declarations: readonly Plugin[], configured: Configured, env: Environment): LoadedPlugin[] {
  declarations.forEach(check)
  return declarations.map((declaration) => {
    const { id, methods = {}, needs = {}, provides = {} } = declaration
    const sharing = declarations.filter((other) => other !== declaration && sectionOf(other) === sectionOf(declaration))
    const options = parseOptions(declaration, configured, sharing.flatMap(optionNames), env)
    return { id, declaration, methods, needs, provides, options }
  })
}

/** The key of the setting `options` that a plugin reads. */
export function sectionOf({ id, optionsUnder }: Plugin): string {
  return optionsUnder ?? id
}

function optionNames({ options }: Plugin): string[] {
  return options instanceof z.ZodObject ? Object.keys(options.shape) : []
}

function check(declaration: Plugin): void {
  if (typeof declaration?.id !== 'string') {
    throw new ConfigError(
      'An item of the setting "plugins" is not a plugin. Each must come from definePlugin(); spread a list, as in [...bundled].',
    )
  }
  const { id, methods, provides } = declaration
  const checked = PluginShape.safeParse(declaration)
  if (!checked.success) {
    const known = Object.keys(PluginShape.shape)
    throw new ConfigError(`Plugin "${id}": ${describeIssues(checked.error, declaration, { noun: 'field', known })}`)
  }
  if (!declaration.activate && Object.keys({ ...methods, ...provides }).length > 0) {
    throw new ConfigError(`Plugin "${id}" declares methods or services, so it needs an activate() that returns them.`)
  }
}

function parseOptions(plugin: Plugin, configured: Configured, othersNames: string[], env: Environment): unknown {
  const section = sectionOf(plugin)
  const own = optionNames(plugin)
  const variables = Object.entries(plugin.env ?? {}).filter(([, variable]) => env[variable])
  const given = Object.fromEntries([
    ...Object.entries(configured[section] ?? {}).filter(([key]) => own.includes(key) || !othersNames.includes(key)),
    ...variables.map(([key, variable]) => [key, env[variable]]),
  ])
  const declared = plugin.options ?? z.object({})
  const schema = declared instanceof z.ZodObject ? refusingUnknownKeys(declared) : declared
  const parsed = schema.safeParse(given)
  if (parsed.success) return parsed.data

  const known = [...new Set([...own, ...othersNames])]
  const problem = describeIssues(parsed.error, given, { noun: 'setting', known, prefix: ['options', section] })
  const source = variables.find(([key]) => parsed.error.issues.some(({ path }) => path[0] === key))
  throw new ConfigError(source ? `${problem} It comes from ${source[1]}.` : problem)
}

/** A plain `z.object` would drop a misspelt key without a word. */
export function refusingUnknownKeys(schema: z.ZodObject): z.ZodObject {
  return schema.def.catchall ? schema : schema.strict()
}
