import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import { routes as routePoint, z } from 'labhost'
import { createProgram } from '../../../cli/program.ts'
import { ConfigSchema } from '../../../core/config/schema.ts'
import { sectionOf } from '../../../core/plugins/declaration.ts'
import { tools } from '../../../plugins/mcp-server/tools.ts'
import { errorStatus } from '../../../sdk/errors.ts'
import { checkout, contributions, describeMethods, flags, openApiPaths, plugins } from '../declarations.ts'
import type { Surface } from './breaks.ts'
import { packageExports, runtimeExports } from './exports.ts'
import { type Shape, shapeOf } from './shape.ts'

const inputOf = (schema: z.ZodType) => shapeOf(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), 'input')

/** All that this code offers to programs. `python` is what `describeFacade` found. */
export async function currentSurface(python: Surface['python']): Promise<Surface> {
  const [methods, routes] = [await describeMethods(), await describeRoutes()]
  const names = {
    ...(await runtimeExports()),
    ...packageExports(),
    'error codes': Object.entries(errorStatus).map(([code, status]) => `${code} ${status}`),
    'feature flags': flags,
    'methods that need no flag': methods.flatMap(({ name, flag }) => (flag ? [] : name)),
    'paths that plugins serve': contributions.flatMap(({ point, value }) =>
      point === routePoint.id ? value.path : [],
    ),
    variables: variables(),
  }
  const sorted = Object.entries(names).flatMap(([set, all]) => (all.length > 0 ? [[set, all.toSorted()]] : []))
  return {
    names: Object.fromEntries(sorted),
    python,
    input: Object.fromEntries([
      ...methods.map(({ name, input_schema }) => [name, shapeOf(input_schema, 'input')]),
      ...routes.map(({ route, input }) => [route, input]),
      ...Object.entries(tools).map(([name, { inputSchema }]) => [`MCP tool ${name}`, inputOf(inputSchema)]),
      ...commandsUnder(createProgram(), 'labhost'),
      ['config', inputOf(ConfigSchema)],
      ...optionSections(),
    ]),
    output: Object.fromEntries([
      ...methods.map(({ name, output_schema }) => [name, shapeOf(output_schema, 'output')]),
      ...routes.map(({ route, output }) => [route, output]),
    ]),
  }
}

/** Several plugins may read one section. */
function optionSections() {
  const sections = new Map()
  for (const plugin of plugins.filter(({ options }) => options)) {
    const name = `options.${sectionOf(plugin)}`
    sections.set(name, { ...sections.get(name), ...inputOf(plugin.options) })
  }
  return sections
}

async function describeRoutes() {
  const schemaIn = (part) => Object.values(part?.content ?? {})[0]?.schema ?? {}
  return (await openApiPaths()).map(({ route, parameters = [], requestBody, responses }) => {
    const query = parameters
      .filter((parameter) => parameter.in === 'query')
      .map(({ name, required, schema }) => [required ? name : `${name}?`, shapeOf(schema, 'input')])
    const body = requestBody && { body: shapeOf(schemaIn(requestBody), 'input') }
    const output = shapeOf(schemaIn(responses[200]), 'output')
    return { route, input: { ...Object.fromEntries(query), ...body }, output }
  })
}

/** Each command, with its arguments by position and its flags. */
function commandsUnder(command: Command, path: string): [string, Shape][] {
  const accepted = ({ argChoices }) => argChoices?.map((choice) => `=${choice}`) ?? 'string'
  const fields = [
    ...command.registeredArguments.map((each, at) => [`argument ${at + 1}${each.required ? '' : '?'}`, accepted(each)]),
    ...command.options.flatMap((each) =>
      [each.short, each.long]
        .filter(Boolean)
        .map((flag) => [
          each.mandatory ? flag : `${flag}?`,
          each.required || each.optional ? accepted(each) : 'boolean',
        ]),
    ),
  ]
  const below = command.commands.flatMap((each) => commandsUnder(each, `${path} ${each.name()}`))
  return [[path, Object.fromEntries(fields)], ...below]
}

/** Nothing declares them all, so these are the ones that the TypeScript sources read or name. */
export function variables() {
  const sources = ['lib', 'sdk', 'core', 'plugins', 'app', 'client', 'cli'].flatMap((folder) =>
    readdirSync(join(checkout, folder), { recursive: true })
      .filter((file) => /(?<!\.test)\.ts$/.test(file))
      .map((file) => readFileSync(join(checkout, folder, file), 'utf8')),
  )
  const named = sources.join('\n').match(/(?<=['.])(LABHOST_[A-Z_]*[A-Z]|[A-Z_]+_KEY)\b|LABHOST_TASK_ID/g)
  // That one passes from the host to its own kernels.
  return [...new Set(named)].filter((name) => name !== 'LABHOST_INDEX_SOCKET')
}
