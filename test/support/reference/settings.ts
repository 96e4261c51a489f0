import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { z } from 'labhost'
import { ConfigSchema } from '../../../core/config/schema.ts'
import { sectionOf } from '../../../core/plugins/declaration.ts'
import { checkout, plugins } from '../declarations.ts'
import { code, commentsIn, keysOf, meaningOf, source, table } from './markdown.ts'

const jsonSchemaOf = (schema) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' })

/** The files in a plugin's folder that declare its options, or else a part of them. */
function filesOf({ id }) {
  const files = readdirSync(join(checkout, 'plugins', id)).map((file) => `plugins/${id}/${file}`)
  const declares = /const Options = |options: z\.|const Server = /
  return files.filter((file) => /(?<!test)\.ts$/.test(file) && declares.test(source(file)))
}

/** The keys that have a comment in these files. A key at the top must have one. */
function described(schema, prefix: string, files: string[], env = {}) {
  const comments = Object.assign({}, ...files.map(commentsIn))
  return keysOf(jsonSchemaOf(schema)).map((key) => ({
    ...key,
    name: prefix + key.path,
    description: comments[key.key]?.shift()?.concat(env[key.path] ? ` Also ${code(env[key.path])}.` : ''),
  }))
}

/** Several plugins may read one section, and one of them has each comment. */
export function allSettings() {
  const all = [
    ...described(ConfigSchema, '', ['core/config/schema.ts', 'core/policy/rules.ts']),
    ...plugins.flatMap((plugin) =>
      plugin.options ? described(plugin.options, `options.${sectionOf(plugin)}.`, filesOf(plugin), plugin.env) : [],
    ),
  ]
  const shown = [...new Map(all.flatMap((each) => (each.description ? [[each.name, each]] : []))).values()]
  const explains = (name: string) => shown.some((each) => `${each.name}.`.startsWith(`${name}.`))
  const silent = all.filter(({ name, path }) => !path.includes('.') && !explains(name))
  if (silent.length > 0) throw new Error(`These settings need a comment: ${silent.map(({ name }) => name).join(', ')}`)
  return shown
}

const notLimits =
  /^(port|retention\..*|.*\.(spares|heartbeatSeconds|retryDelaySeconds|cacheSeconds|contextWindow|NAME\..*))$/
export const isLimit = ({ name, type }) => ['number', 'integer'].includes(type) && !notLimits.test(name)

export function settings() {
  const sections = {}
  for (const setting of allSettings().filter((each) => !isLimit(each))) {
    const section = /^options\.[^.]+(?=\.)/.exec(setting.name)?.[0]
    const rows = sections[section ?? 'The host'] ?? []
    sections[section ?? 'The host'] = [...rows, [code(section ? setting.path : setting.name), meaningOf(setting)]]
  }
  return [
    '# Settings',
    'These go in [`host.config.ts`](../concepts.md#the-config). A flag beats a variable, which beats the config. Relative paths start from the folder of the config. Numbers that bound something are under [limits](limits.md).',
    ...Object.entries(sections).flatMap(([section, rows]) => [`## ${section}`, table(['Key', 'Is'], rows)]),
  ]
}
