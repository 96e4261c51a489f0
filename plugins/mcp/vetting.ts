import { hash } from 'node:crypto'
import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { eq } from 'drizzle-orm'
import { maskPlainSecrets, showInFull } from '#lib/masking'
import { type Assessment, type Call, cellsCanWrite, HostError } from '#sdk'
import type { Connector, Context } from './connectors.ts'
import { secretName, upFrom } from './launch.ts'
import { acceptedEntries } from './tables.ts'

const checkoutMarks = ['.git', '.hg', '.svn', '.jj']
/** Where editors keep a project's servers. These come with an unpacked archive too. */
const projectFile = /\/(\.mcp\.json|\.(vscode|cursor|gemini|roo|zed)\/[^/]+)$/

/**
 * What a call that would reach this server has to ask. A person approves an entry that someone else could have
 * written, before its server is started or contacted.
 */
export function assessEntry(context: Context, connector: Connector, input: object, call: Call): Assessment {
  const { id, file, server } = connector
  if (!file || isAccepted(context, connector) || !othersCouldWrite(context, file, call)) return {}
  const doubt = `The entry for "${id}" is in ${file}, which a cell or a checkout could have written.`
  // A member answers their own session's requests, and the program would run as the host's account.
  if (call.principal.role !== 'administrator' || call.principal.user !== call.session.user) {
    throw new HostError('denied', `${doubt} An administrator must approve it, by using it in a session of their own.`)
  }
  const { command, args = [], url = '', cwd, env, headers, trustWorkspace } = server
  const act = command
    ? `runs this outside the sandbox: ${[command, ...args].map(shownWord).join(' ')}`
    : url
      ? `connects to ${shownWord(url)}`
      : 'sets the variables of the programs that a plugin runs outside the sandbox'
  const entry = { cwd, env: shownValues(env), headers: shownValues(headers), trustWorkspace }
  return {
    needsPerson: `${doubt} It ${act} (approved until the entry changes).`,
    shown: { ...(showInFull(input) as object), entry: { ...entry, sha256: digestOf(connector) } },
  }
}

/** For a call that has passed `assessEntry`, and any person that it asked for. */
export function acceptEntry(context: Context, connector: Connector): void {
  if (!connector.file || isAccepted(context, connector)) return
  const row = { sha256: digestOf(connector) }
  context.db.insert(acceptedEntries).values(row).onConflictDoNothing().run()
}

function isAccepted({ db }: Context, connector: Connector): boolean {
  const isIt = eq(acceptedEntries.sha256, digestOf(connector))
  return db.select().from(acceptedEntries).where(isIt).get() !== undefined
}

function othersCouldWrite({ settings, host }: Context, file: string, { session }: Call): boolean {
  // This host guards the file from its cells, but an earlier one may not have been given it.
  const unguarded = { ...settings, codePaths: [] }
  const workspaces = new Set([session, ...host.sessions()].map(({ workspace }) => workspace))
  return (
    [...workspaces].some((workspace) => cellsCanWrite(file, unguarded, workspace)) ||
    [file, realpathSync(file)].some((path) => comesWithProject(path, settings.env.HOME ?? homedir()))
  )
}

function comesWithProject(file: string, home: string): boolean {
  const isInCheckout = upFrom(dirname(file)).some((folder) =>
    checkoutMarks.some((mark) => existsSync(join(folder, mark))),
  )
  return isInCheckout || (projectFile.test(file) && file.replace(projectFile, '') !== home)
}

function digestOf({ id, file, folder, server }: Connector): string {
  return hash('sha256', JSON.stringify([id, file, folder, server]))
}

function shownWord(word: string): string {
  return maskPlainSecrets(/^[\w./:@=-]+$/.test(word) ? word : JSON.stringify(word))
}

/** A key that is written out is masked. Which secret or variable would be sent is what the person has to see. */
function shownValues(values: Record<string, string> = {}): Record<string, string> {
  const isKey = (name: string, value: string): boolean => secretName.test(name) && /^(\w+ )?[\w.~+/=-]+$/.test(value)
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, isKey(name, value) ? '[redacted]' : value]),
  )
}
