import { host } from '../../api/host.ts'
import type { Version } from '../../api/types.ts'
import { formatBytes } from '../../format.ts'

/** The most that one `artifact_read` gives. */
export const pageBytes = 8 * 2 ** 20
const maxDownloadBytes = 2 ** 30

export function fromBase64(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64)
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index))
}

export async function download(session: string, { version_id, filename, size_bytes }: Version): Promise<void> {
  if (size_bytes > maxDownloadBytes)
    throw new Error(`${formatBytes(size_bytes)} is too much for the console. Use host.artifact_path("${version_id}").`)
  const pages: Blob[] = []
  for (let offset: number | null = 0; offset !== null; ) {
    const page = await host.view(session, 'artifact_read', { version_id, offset, limit: pageBytes })
    pages.push(new Blob([fromBase64(page.base64)]))
    offset = page.next_offset as number | null
  }
  offer(pages, filename)
}

/** Returns what the crate lacks, if anything. */
export async function downloadCrate(session: string, { version_id, filename }: Version): Promise<string | null> {
  const response = await host.crate(session, [version_id])
  offer([await response.blob()], `${filename}.crate.zip`)
  return new URLSearchParams(response.headers.get('labhost-warning') ?? '').get('text')
}

/** Has the browser save it. */
export function offer(parts: BlobPart[], filename: string): void {
  // A blob has the console's origin, so it never gets a type that a browser would display.
  const href = URL.createObjectURL(new Blob(parts, { type: 'application/octet-stream' }))
  Object.assign(document.createElement('a'), { href, download: filename.split('/').at(-1) }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
