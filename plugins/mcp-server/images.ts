import type { ImageContent } from '@modelcontextprotocol/server'
import sharp from 'sharp'
import { clip } from '#lib/wording'
import { messageOf } from '#sdk/errors'
import { limits } from './limits.ts'

// The bytes come from a cell, so they meet no other decoder, and none that opens a file.
sharp.block({ operation: ['VipsForeignLoad'] })
sharp.unblock({ operation: ['Png', 'Jpeg', 'Nsgif', 'Webp', 'Svg'].map((kind) => `VipsForeignLoad${kind}Buffer`) })
sharp.cache(false)

/** The kinds that model APIs accept. */
const accepted = ['png', 'jpeg', 'gif', 'webp']
const smallestSide = 64
const timeout = { seconds: 10 }

export interface Fitted {
  image?: ImageContent
  /** What became of it, if it is not sent as it was. */
  remark?: string
}

/** Makes the images fit one reply. The smallest go first, so that the room they leave is the others'. */
export async function fitImages(
  images: (Buffer | string)[],
  read: (name: string) => Promise<Buffer>,
): Promise<Fitted[]> {
  const fitted: Fitted[] = []
  let room = limits.imageBytes
  const sizeOf = (image: Buffer | string): number => (typeof image === 'string' ? Number.MAX_VALUE : image.length)
  const bySize = [...images.entries()].sort(([, a], [, b]) => sizeOf(a) - sizeOf(b))
  for (const [done, [index, image]] of bySize.entries()) {
    const result = await Promise.resolve(typeof image === 'string' ? read(image) : image)
      .then((bytes) => fitOne(bytes, room / (images.length - done)))
      .catch((error): Fitted => ({ remark: `is not shown, as it cannot be read: ${clip(messageOf(error), 100)}` }))
    room -= result.image?.data.length ?? 0
    fitted[index] = result
  }
  return fitted
}

async function fitOne(bytes: Buffer, room: number): Promise<Fitted> {
  const fits = ({ length }: Buffer): boolean => Math.ceil(length / 3) * 4 <= room
  const { format, width, height } = await sharp(bytes).metadata()
  const longest = Math.max(width, height)
  if (accepted.includes(format) && longest <= limits.imagePixels && fits(bytes)) {
    return { image: content(bytes, format) }
  }

  let side = Math.min(longest, limits.imagePixels)
  do {
    const scaled = sharp(bytes)
      .timeout(timeout)
      .autoOrient()
      .resize(side, side, { fit: 'inside' })
      .flatten({ background: 'white' })
    // PNG keeps a plot's lines and labels sharp. JPEG is far smaller for a photograph or a dense heat map.
    for (const encoded of [scaled.clone().png(), scaled.clone().jpeg({ quality: 80 })]) {
      const { data, info } = await encoded.toBuffer({ resolveWithObject: true })
      if (!fits(data)) continue
      const remark = `was scaled down from ${width} × ${height} to ${info.width} × ${info.height} pixels`
      return { image: content(data, info.format), remark: side < longest ? remark : undefined }
    }
    side = Math.floor(side * 0.7)
  } while (side >= smallestSide)
  return { remark: 'is too large to send, even scaled down' }
}

function content(bytes: Buffer, format: string): ImageContent {
  return { type: 'image', mimeType: `image/${format}`, data: bytes.toString('base64') }
}
