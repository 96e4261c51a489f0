import { createHash } from 'node:crypto'
import { pipeline } from 'node:stream/promises'
import { HostError } from '#sdk'
import type { Written } from './contract.ts'
import type { Disk, Place } from './disk/disk.ts'
import { refusal } from './disk/failures.ts'
import { publish } from './disk/publish.ts'

/** So much is read even of content that must differ, since an error page has the better explanation. */
const alwaysReadBytes = 2 ** 20

/** Publishes only under a free name. A file that has the name, or takes it meanwhile, must hold the same bytes. */
export const publishUnlessDifferent: typeof publish = async (disk, place, publication) => {
  const digest = createHash('sha256')
  let bytes = 0
  let maxBytes = Number.POSITIVE_INFINITY
  const content = (async function* (): AsyncIterable<Uint8Array> {
    for await (const chunk of publication.content) {
      digest.update(chunk)
      bytes += chunk.byteLength
      if (bytes > maxBytes) throw inTheWay(place)
      yield chunk
    }
  })()

  try {
    return await publish(disk, place, { ...publication, content, exclusive: true })
  } catch (error) {
    if (!(error instanceof HostError && error.code === 'conflict')) throw error
  }
  maxBytes = Math.max(disk.stat(place).size, alwaysReadBytes)
  for await (const _ of content) publication.call.signal.throwIfAborted()
  await publication.confirm?.()
  const written: Written = { path: place.name, bytes, sha256: digest.digest('hex') }
  if (bytes !== disk.stat(place).size || written.sha256 !== (await checksum(disk, place))) throw inTheWay(place)
  publication.call.track?.file(written)
  return written
}

async function checksum(disk: Disk, place: Place): Promise<string> {
  const handle = await disk.toHandle(disk.open(place).descriptor)
  const digest = createHash('sha256')
  await pipeline(handle.createReadStream(), digest)
  return digest.digest('hex')
}

function inTheWay({ name }: Place): HostError {
  return refusal('conflict', name, 'already exists, with other content. Choose another path, or pass overwrite=True.')
}
