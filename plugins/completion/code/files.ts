import { hash } from 'node:crypto'
import { buffer } from 'node:stream/consumers'
import type { ArtifactStore } from 'labhost/plugins/data/contract'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { Kernels } from 'labhost/plugins/kernel/contract'
import { type Call, HostError } from '#sdk'
import type { CheckedFile } from '../contract.ts'

interface Reader {
  call: Call
  files: WorkspaceFiles
  maxBytes: number
}

interface CodeFile extends CheckedFile {
  changed_at: number
}

export async function readCode(
  given: string,
  { call, files, maxBytes }: Reader,
): Promise<CodeFile & { bytes: Buffer }> {
  const { path, handle, stats } = await files.open(call, given, { isInput: false })
  // One byte more than the limit shows that it is passed, even by a file that is still growing.
  const bytes = await buffer(handle.createReadStream({ end: maxBytes }))
  if (bytes.length > maxBytes) throw new HostError('too_large', `"${path}" is over the limit of ${maxBytes} bytes.`)
  return { path, bytes, sha256: hash('sha256', bytes), changed_at: Math.floor(stats.mtimeMs) }
}

export async function checkSourceFile(
  claimed: CheckedFile,
  scope: Reader & { artifacts: ArtifactStore },
): Promise<CodeFile> {
  const { bytes, ...file } = await readCode(claimed.path, scope)
  const { path, sha256 } = file
  if (sha256 !== claimed.sha256.trim().toLowerCase())
    throw new HostError('failed', `"${path}" does not match its sha256. Its bytes hash to ${sha256}.`)
  if (!scope.artifacts.find(scope.call.session, { path, checksum: sha256 }))
    throw new HostError(
      'failed',
      `"${path}", as it is now, is no artifact of this session. Save it with save_artifact.`,
    )
  return file
}

export async function checkEntryPoint(given: string, scope: Reader & { kernels: Kernels }): Promise<CodeFile> {
  const { bytes, ...file } = await readCode(given, scope)
  const isPython = /\.pyw?$/i.test(file.path) || /^#!.*\bpython/.test(bytes.toString('latin1', 0, 200))
  const problem = isPython && (await scope.kernels.compile(scope.call, bytes, file.path))
  if (problem) throw new HostError('failed', `"${file.path}" does not compile: ${problem}`)
  return file
}
