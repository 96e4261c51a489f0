import { stampIn } from 'labhost/plugins/provenance/contract'
import type { Call } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import type { Context } from '../context.ts'
import type { Change } from '../methods/lineage.ts'
import { withFile } from '../store/steady-file.ts'
import type { VersionRow } from '../tables.ts'

/** Null if it cannot be read. */
export function checksumNow({ needs }: Context, call: Call, path: string): Promise<string | null> {
  return withFile(needs.files, call, path, async (file) => (await file.digest()).sha256).catch(
    nullIf('not_found', 'conflict', 'denied', 'invalid_input', 'failed'),
  )
}

/** A saved search also holds its own time, so it is compared by what the database sent. */
export function responseOf({ source }: Pick<VersionRow, 'source'>): string | undefined {
  const { response_sha256 } = Object(source)
  return typeof response_sha256 === 'string' ? response_sha256 : undefined
}

export async function changesAmong(context: Context, call: Call, versionIds: string[]): Promise<Change[]> {
  const { catalog } = context
  const contentOf = (version: VersionRow): string => responseOf(version) ?? version.checksum
  const changes: Change[] = []
  for (const version_id of versionIds) {
    call.signal.throwIfAborted()
    const version = catalog.find(call.session.id, { version_id })
    if (!version) continue
    const newest = catalog.artifact(call.session, version.artifact_id)
    const newer_version_id = contentOf(newest) === contentOf(version) ? null : newest.version_id
    const change = (await fileChange(context, call, version)) ?? (newer_version_id && 'superseded')
    if (change) changes.push({ version_id, filename: version.filename, change, newer_version_id })
  }
  return changes
}

async function fileChange(context: Context, call: Call, version: VersionRow): Promise<Change['change'] | undefined> {
  const { path, stamp, checksum } = version
  if (path === null) return undefined
  // A view connects to no other machine.
  if (call.session.remote && call.caller.isViewing) return 'unchecked'
  const now = await stampIn(context.host, call.session, path)
  if (now === null) return 'gone'
  const found = now === stamp ? checksum : await checksumNow(context, call, path)
  return found === checksum ? undefined : found ? 'edited' : 'unchecked'
}
