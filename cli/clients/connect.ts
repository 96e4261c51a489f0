import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import type { Command } from 'commander'
import { realPath } from '#lib/paths'
import { makeFolder, replaceFile } from '#lib/sync'
import { messageOf } from '#sdk/errors'
import { version } from '#sdk/version'
import { configOf, type GlobalOptions, refuseUrl } from '../connect.ts'
import { UsageError } from '../exit.ts'
import { flagsOf } from '../launch-flags.ts'
import { tell } from '../print.ts'
import { type TargetOptions, targetFlags } from '../target.ts'
import { type ClientName, type Entry, settingsOfClient } from './clients.ts'
import { withJsonEntry, withTomlEntry } from './edit.ts'
import { variablesIn } from './variables.ts'

/** Bytes that it cannot read would otherwise be lost when the file is written back. */
const strictUtf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true })

export async function connectClient(client: ClientName, options: TargetOptions, command: Command): Promise<void> {
  refuseUrl(command)
  const { config, settings } = await configOf(command)
  const { dataDir, configFile } = settings
  const workspace = settings.workspace ? realPath(settings.workspace) : undefined
  const secrets = Object.entries(config.secrets).flatMap(([name, { env, file }]) => (file ? [] : (env ?? name)))
  const variables = variablesIn(process.env, secrets)
  const { title, file, keys, fields, dropped = [] } = settingsOfClient(client, workspace ?? process.cwd(), variables)
  const flags = flagsOf({
    ...command.optsWithGlobals<GlobalOptions>(),
    config: configFile ?? undefined,
    dataDir,
    workspace,
  })
  const args = [fileURLToPath(new URL('../main.js', import.meta.url)), ...flags, 'mcp', ...targetFlags(options)]
  const entry = { command: process.execPath, args, ...fields }

  function edited(): string {
    try {
      const text = existsSync(file) ? strictUtf8.decode(readFileSync(file)) : ''
      return (file.endsWith('.toml') ? withTomlEntry : withJsonEntry)(text, [...keys, 'labhost'], entry)
    } catch (error) {
      throw new UsageError(`${file} was left as it is, since it cannot be edited: ${messageOf(error)}`)
    }
  }

  edited()
  const passed = variables.withheld.flatMap((name) => (dropped.includes(name) ? [] : [[name, process.env[name]]]))
  await requireStart(entry, { ...variables.values, ...Object.fromEntries(passed) }, title)
  // Read again, since the client may have written it meanwhile.
  const text = edited()
  makeFolder(dirname(file))
  replaceFile(realPath(file), text, (statSync(file, { throwIfNoEntry: false })?.mode ?? 0o600) & 0o777)
  process.stdout.write(`${file}\n`)
  tell(`The server starts${workspace ? `, and cells run in ${workspace}` : ''}. Restart ${title} to use it.`)
  const copied = Object.keys(fields.env ?? {}).filter((name) => name in variables.values)
  if (copied.length > 0) tell(`The entry keeps the present values of ${copied.join(', ')}.`)
  if (dropped.length > 0)
    tell(
      `${title} takes variables only from that file, so these were left out: ${dropped.join(', ')}. Keep a key in a file, under "secrets" in the config.`,
      'warn',
    )
}

/** As a client would: from another folder, and with few variables. */
async function requireStart({ command, args }: Entry, env: Record<string, string>, title: string): Promise<void> {
  const client = new Client({ name: 'labhost connect', version })
  try {
    await client.connect(new StdioClientTransport({ command, args, env, cwd: '/', stderr: 'ignore' }))
    const { isError, content } = await client.callTool({ name: 'call', arguments: { method: 'capabilities' } })
    if (isError) throw new Error(content.map((block) => (block.type === 'text' ? block.text : '')).join(''))
  } catch (error) {
    throw new UsageError(`Nothing was changed, since the server would not start for ${title}: ${messageOf(error)}`)
  } finally {
    await client.close()
  }
}
