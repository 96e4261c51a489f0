import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import type { Context } from './context.ts'
import type { Basis } from './methods/lineage.ts'
import { saveFile } from './saving.ts'
import { visibleFrames } from './sql/frames.ts'
import { noSuchVersion } from './store/catalog.ts'
import { artifactName } from './store/names.ts'
import { snapshotOf } from './store/snapshots.ts'
import type { VersionRow } from './tables.ts'

interface Request {
  version_id: string
  filename?: string
}

/** What would be copied, and to where. Throws if it may not be. */
export function planCopy(context: Context, call: Call, request: Request): { original: VersionRow; name: string } {
  const { catalog } = context
  const original = catalog.inAnySession(request.version_id)
  if (!original || !visibleFrames(context, call).some(({ id }) => id === original.session_id))
    return noSuchVersion(request.version_id)
  const name = artifactName(request.filename ?? original.filename)
  const namesake = catalog.find(call.session.id, { filename: name })
  if (namesake && namesake.artifact_id !== original.artifact_id)
    throw new HostError('conflict', `This session already has an artifact "${clip(name, 300)}". Give another filename.`)
  return { original, name }
}

/** Neither the workspace file nor the new snapshot is a link to the original, so no write to one can reach it. */
export async function materialise(context: Context, call: Call, request: Request): Promise<VersionRow> {
  const { needs } = context
  const { original, name } = planCopy(context, call, request)
  const { version_id, session_id, filename, checksum, content_type, origin, is_inferred } = original
  await needs.files.write(call, name, snapshotOf(call.session, original).read(), { exclusive: true, isCopy: true })
  try {
    const source = { materialised_from: { version_id, session_id, filename }, original_source: original.source }
    const inputs = new Map<string, Basis>([[version_id, 'materialised']])
    return await saveFile(
      context,
      call,
      name,
      { filename: name, checksum, content_type, source, inputs, origin, is_inferred },
      'private',
    )
  } catch (error) {
    await needs.files.remove(call, name).catch(() => {})
    throw error
  }
}
