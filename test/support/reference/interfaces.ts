// The ways in: the command line, HTTP and MCP.

import { z } from 'labhost'
import { createProgram } from '../../../cli/program.ts'
import { tools } from '../../../plugins/mcp-server/tools.ts'
import { errorStatus } from '../../../sdk/errors.ts'
import { openApiPaths } from '../declarations.ts'
import { code, commentsIn, keysOf, meaningOf, plain, table } from './markdown.ts'

const topKeys = (schema) => keysOf(schema).filter(({ path }) => !path.includes('.'))
const item = (key) =>
  `- ${code(key.path)}${key.isRequired ? ', required' : ''}${meaningOf(key) && `: ${meaningOf(key)}`}`

function commandsUnder(command, path: string) {
  const help = command.createHelp()
  const rows = [
    ...help.visibleArguments(command).map((each) => [code(each.name()), plain(help.argumentDescription(each))]),
    ...command.options.map((each) => [code(each.flags), plain(help.optionDescription(each))]),
  ]
  return [
    `## ${path}`,
    plain(
      command
        .description()
        .replace(/^./, (first) => first.toUpperCase())
        .replace(/\.?$/, '.'),
    ),
    rows.length > 0 && table(['Takes', 'For'], rows),
    ...command.commands.flatMap((each) => commandsUnder(each, `${path} ${each.name()}`)),
  ]
}

export const commands = () => [
  '# Commands',
  'Results go to stdout, and all else to stderr. The exit status is 0 for success, 1 if the work failed, and 2 for wrong usage or config. `replay` and `canary` have 3 for what could not be checked. The first table holds for every command.',
  ...commandsUnder(createProgram(), 'labhost'),
]

export async function routes() {
  const meanings = commentsIn('sdk/errors.ts')
  const sections = (await openApiPaths()).flatMap(({ route, summary, parameters = [], requestBody }) => {
    const query = parameters.flatMap(({ name, schema, ...rest }) =>
      rest.in === 'query' ? { path: `?${name}`, ...schema } : [],
    )
    const body = topKeys(Object.values(requestBody?.content ?? {})[0]?.schema)
    return [`### ${route}`, plain(summary), [...query, ...body].map(item).join('\n')]
  })
  return [
    '# Routes, tools and errors',
    '## HTTP',
    'Send `Authorization: Bearer TOKEN`. `/openapi.json` has the schema of each request and reply. A session may be given by its id or its name, and a `null` argument counts as not given.',
    '### POST /v1/sessions/{id}/call/{method}',
    'Call a [method](methods.md). The body is its input, and the reply is `{result}`, with any `notices`. Disconnecting cancels the call, but not a cell.',
    ...sections,
    '## MCP',
    '`labhost mcp` and `/mcp` speak the 2025 revisions and 2026-07-28. An optional argument that is null or empty counts as not given, and any may come as a string of its JSON.',
    ...Object.entries(tools).flatMap(([name, { description, inputSchema }]) => [
      `### ${name}`,
      plain(description),
      topKeys(z.toJSONSchema(inputSchema, { io: 'input', unrepresentable: 'any' }))
        .map(item)
        .join('\n'),
    ]),
    '## Errors',
    'A failure is `{error: {code, message}}`. In a cell it is a `HostError` with the same `code`.',
    table(
      ['Code', 'Status', 'Means'],
      Object.entries(errorStatus).map(([name, status]) => [code(name), `${status}`, meanings[name][0]]),
    ),
  ]
}
