import { posix } from 'node:path'
import type { ArtifactStore } from 'labhost/plugins/data/contract'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { Call } from '#sdk'
import type { Copy, Output } from './methods.ts'

/** Writes each output into the folder, as a version whose input is that output, so that lineage leads on to the job. */
export async function copyOutputs(
  { files, artifacts }: { files: WorkspaceFiles; artifacts: ArtifactStore },
  call: Call,
  outputs: Output[],
  { folder, overwrite }: { folder: string; overwrite: boolean },
): Promise<Copy[]> {
  const batch = await files.batch(call)
  const copies: Copy[] = []
  for (const { filename, version_id, checksum } of outputs) {
    const content = artifacts.open(call.session, version_id)
    const { path } = await batch.write(call, posix.join(folder, filename), content, { overwrite })
    const version = await artifacts.saveFile(call, path, { checksum, input_version_ids: [version_id] })
    copies.push({ ...version, path })
  }
  return copies
}
