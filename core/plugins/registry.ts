import { z } from 'zod'
import { matchesGlob } from '#lib/glob'
import { didYouMean } from '#lib/wording'
import {
  ConfigError,
  type Contribution,
  type Method,
  type MethodDescription,
  type Plugin,
  type Reach,
  routes,
  type Settings,
} from '#sdk'
import { groupsOf } from '../../sdk/method.ts'
import type { ConfiguredRule } from '../policy/rules.ts'
import { type LoadedPlugin, loadPlugins, refusingUnknownKeys, sectionOf } from './declaration.ts'

/** Where something is implemented: under `key` in what the plugin's `activate` returns. */
export interface Slot {
  plugin: LoadedPlugin
  key: string
}

export interface RegisteredMethod extends Slot {
  method: Method
  input: z.ZodObject
  description?: MethodDescription
}

/** What the configured plugins declare, checked as a whole. Nothing here activates a plugin. */
export class Registry {
  readonly plugins: LoadedPlugin[]
  readonly methods = new Map<string, RegisteredMethod>()
  readonly services = new Map<string, Slot>()
  readonly #settings: Settings
  readonly #reaches = new Map<LoadedPlugin, Required<Reach>>()

  constructor(declarations: readonly Plugin[], options: Record<string, Record<string, unknown>>, settings: Settings) {
    this.#settings = settings
    this.plugins = loadPlugins(declarations, options, settings.env)
    this.#register()
    for (const plugin of this.plugins) this.#checkNeeds(plugin, [])
    this.#checkContributions()
    refuseUnknown('plugin in the setting "options"', Object.keys(options), [...new Set(declarations.map(sectionOf))])
    if (settings.flags.size > 0) refuseUnknown('flag', [...settings.flags], this.#declaredFlags())
  }

  isOn({ flag }: { flag?: string }): boolean {
    return flag === undefined || this.#settings.flags.has(flag)
  }

  contributionsTo(point: string): Contribution[] {
    return this.#contributions().filter((contribution) => contribution.point === point)
  }

  enabledMethods(): RegisteredMethod[] {
    return [...this.methods.values()].filter(({ method }) => this.isOn(method))
  }

  reachOf(plugin: LoadedPlugin): Required<Reach> {
    const known = this.#reaches.get(plugin)
    if (known) return known
    const contributions = <Value>({ id }: { id: string }): Contribution<Value>[] =>
      this.contributionsTo(id).filter((contribution) => this.isOn(contribution)) as Contribution<Value>[]
    const { domains = [], origins = [] } =
      plugin.declaration.network?.({ options: plugin.options, settings: this.#settings, contributions }) ?? {}
    const reach = { domains, origins: origins.map((url) => new URL(url).origin) }
    this.#reaches.set(plugin, reach)
    return reach
  }

  /** A denial with a misspelt method would deny nothing, and nobody would know. */
  checkRules(rules: readonly ConfiguredRule[]): void {
    const names = [...this.methods.keys()]
    for (const [index, { method }] of rules.entries()) {
      if (names.some((name) => matchesGlob(method, name))) continue
      throw new ConfigError(
        `Bad setting "rules[${index}].method": "${method}" matches no method.${didYouMean(method, names)}`,
      )
    }
  }

  #register(): void {
    const owners = new Map<string, string>()
    const claim = (what: string, { id }: LoadedPlugin): void => {
      const owner = owners.get(what)
      if (owner) throw new ConfigError(`The ${what} is declared twice: by plugin "${owner}", and again by "${id}".`)
      owners.set(what, id)
    }
    for (const plugin of this.plugins) {
      claim(`plugin id "${plugin.id}"`, plugin)
      for (const [key, method] of Object.entries(plugin.methods)) {
        claim(`method "${method.name}"`, plugin)
        this.methods.set(method.name, { plugin, key, method, input: refusingUnknownKeys(method.input) })
      }
      for (const [key, service] of Object.entries(plugin.provides)) {
        claim(`service "${service.id}"`, plugin)
        this.services.set(service.id, { plugin, key })
      }
      for (const { point, id } of plugin.declaration.contributes ?? []) {
        claim(`contribution "${id}" to "${point}"`, plugin)
      }
    }
  }

  #checkNeeds(plugin: LoadedPlugin, dependants: string[]): void {
    const chain = [...dependants, plugin.id]
    if (dependants.includes(plugin.id)) {
      throw new ConfigError(`Plugins need each other in a cycle: ${chain.join(' → ')}.`)
    }
    for (const need of Object.values(plugin.needs)) {
      if (need.kind !== 'service') continue
      const provider = this.services.get(need.id)
      if (provider) this.#checkNeeds(provider.plugin, chain)
      else if (!need.optional) {
        throw new ConfigError(
          `Plugin "${plugin.id}" needs the service "${need.id}". Add the plugin that provides it to "plugins".`,
        )
      }
    }
  }

  #checkContributions(): void {
    const needed = new Set([routes, ...this.plugins.flatMap(({ needs }) => Object.values(needs))].map(({ id }) => id))
    for (const { id, declaration } of this.plugins) {
      const unused = declaration.contributes?.find(({ point, optional }) => !optional && !needed.has(point))
      if (unused) {
        throw new ConfigError(
          `Plugin "${id}" contributes to "${unused.point}". Add the plugin that uses it to "plugins".`,
        )
      }
    }
  }

  #contributions(): Contribution[] {
    return this.plugins.flatMap(({ declaration }) => declaration.contributes ?? [])
  }

  #declaredFlags(): string[] {
    const gated = [...this.#contributions(), ...[...this.methods.values()].map(({ method }) => method)]
    const read = this.plugins.flatMap(({ declaration }) => declaration.flags?.() ?? [])
    return [...new Set([...gated.flatMap(({ flag }) => flag ?? []), ...read])]
  }
}

function refuseUnknown(what: string, given: string[], known: string[]): void {
  const unknown = given.find((name) => !known.includes(name))
  if (unknown === undefined) return
  const valid = known.length > 0 ? `The valid ones are: ${known.join(', ')}.` : 'The loaded plugins declare none.'
  throw new ConfigError(`Unknown ${what}: "${unknown}".${didYouMean(unknown, known)} ${valid}`)
}

export function describeMethod(entry: RegisteredMethod): MethodDescription {
  const { name, summary, description, example, policy, output } = entry.method
  if (entry.description) return entry.description
  const output_schema = z.toJSONSchema(output, { unrepresentable: 'any' })
  if (policy.untrusted && output_schema.properties) {
    output_schema.properties._security_warning = {
      type: 'string',
      description: 'Set when the text may try to instruct a model.',
    }
  }
  entry.description = {
    name,
    plugin: entry.plugin.id,
    summary,
    description,
    example,
    effect: policy.effect,
    default: policy.default,
    groups: groupsOf(entry.method),
    viewable: entry.method.viewable ?? false,
    input_schema: z.toJSONSchema(entry.input, { io: 'input', unrepresentable: 'any' }),
    output_schema,
  }
  return entry.description
}
