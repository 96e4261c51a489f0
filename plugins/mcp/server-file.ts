import { readFileSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js'
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser'
import { messageOf, z } from '#sdk'
import { Server } from './contract.ts'

/** A server as one source gives it. */
export interface Entry {
  server: Server
  /** The file of servers that it is in. */
  file?: string
  /** Where its relative paths start. */
  folder?: string
  /** Why it cannot be used. It spoils no other entry. */
  problem?: string
}

const Table = z.record(z.string(), z.unknown())
const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected text or a number').transform(String)
const names = z.array(z.string())
const yesOrNo = z.union(
  [
    z.boolean(),
    z
      .string()
      .trim()
      .pipe(z.stringbool({ truthy: ['true'], falsy: ['false'] })),
  ],
  'expected true or false',
)
const seconds = z.preprocess(
  (given) => (typeof given === 'string' && /^\s*\d+(\.\d{1,2})?\s*$/.test(given) ? Number(given) : given),
  Server.shape.timeoutSeconds,
)

/** Editors' own spellings. Their other keys are dropped. */
const EditorEntry = z
  .object({
    ...Server.shape,
    args: z.array(scalar),
    env: z.record(z.string(), scalar),
    type: z.string(),
    serverUrl: z.string(),
    httpUrl: z.string(),
    enabled: yesOrNo,
    disabled: yesOrNo,
    perWorkspace: yesOrNo,
    trustWorkspace: yesOrNo,
    saveCalls: yesOrNo,
    timeoutSeconds: seconds,
    tools: z.union([names, Server.shape.tools]),
    includeTools: names,
    enabledTools: names,
    excludeTools: names,
    disabledTools: names,
    envFile: z.string(),
  })
  .partial()

/** Reads JSON with comments and trailing commas. Throws if the file as a whole cannot be understood. */
export function readServerFile(path: string): Map<string, Entry> {
  try {
    // An editor's paths start at the project, not at its own folder there.
    const folder = /^\.(vscode|cursor)$/.test(basename(dirname(path))) ? dirname(dirname(path)) : dirname(path)
    const servers = serversIn(parseJson(legacyHookDecode(readFileSync(path))))
    return new Map(
      Object.entries(servers).map(([id, given]) => [id, { file: path, folder, ...toEntryOrProblem(given) }]),
    )
  } catch (error) {
    throw new Error(`Cannot read the MCP servers in ${path}: ${messageOf(error)}`)
  }
}

function parseJson(text: string): unknown {
  const errors: ParseError[] = []
  const value = parse(text, errors, { allowTrailingComma: true })
  const [first] = errors
  if (!first) return value
  const line = text.slice(0, first.offset).split(/\r\n?|\n/).length
  throw new Error(`line ${line} is not valid JSON (${printParseErrorCode(first.error)}).`)
}

function serversIn(document: unknown): Record<string, unknown> {
  const { mcpServers, servers, mcp } = Table.safeParse(document).data ?? {}
  const places = [Table.safeParse(mcp).data?.servers, servers, mcpServers]
  const found = places.flatMap((place) => Table.safeParse(place).data ?? [])
  if (found.length === 0)
    throw new Error('expected {"mcpServers": {"NAME": {"command": …}}}, or "servers" in its place.')
  return Object.assign({}, ...found)
}

/** zod throws on a few values, such as an object with a `length` where text is due. */
function toEntryOrProblem(given: unknown): Entry {
  try {
    return toEntry(given)
  } catch (error) {
    return { server: {}, problem: `a value has a form that cannot be checked (${messageOf(error)})` }
  }
}

function toEntry(given: unknown): Entry {
  const filled = Object.entries(Table.safeParse(given).data ?? {}).filter(([, value]) => value !== null && value !== '')
  // "Disabled" and "denied_tools" must not be dropped as keys of some other program's.
  const folded = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '')
  const spelt = (key: string): string =>
    Object.keys(EditorEntry.shape).find((known) => folded(known) === folded(key)) ?? key
  const parsed = EditorEntry.safeParse(Object.fromEntries(filled.map(([key, value]) => [spelt(key), value])))
  if (!parsed.success) {
    return {
      server: {},
      problem: parsed.error.issues.map(({ path, message }) => `"${path.join('.')}": ${message}`).join('; '),
    }
  }
  const { type, serverUrl, httpUrl, enabled, envFile, ...more } = parsed.data
  const { tools, allowedTools, includeTools, enabledTools, deniedTools, excludeTools, disabledTools, ...rest } = more
  const toolNames = names.safeParse(tools).data
  const allowlists = [allowedTools, includeTools, enabledTools, toolNames?.includes('*') ? undefined : toolNames]
  const denied = [deniedTools, excludeTools, disabledTools].flatMap((list) => list ?? [])
  const server: Server = {
    url: serverUrl ?? httpUrl,
    allowedTools: allowlists.reduce((kept, list) => kept?.filter((name) => list?.includes(name) ?? true) ?? list),
    deniedTools: deniedTools || denied.length > 0 ? denied : undefined,
    tools: toolNames ? undefined : Server.shape.tools.parse(tools),
    ...rest,
    ...(enabled === false && { disabled: true }),
  }
  const problem = /^(sse|ws|websocket)$/i.test(type ?? '')
    ? `its transport is "${type}". Give the URL of its Streamable HTTP endpoint, which usually ends in /mcp`
    : envFile && '"envFile" is not read. Give its variables in "env", with secret://NAME for keys'
  return { server: Object.fromEntries(Object.entries(server).filter(([, value]) => value !== undefined)), problem }
}
