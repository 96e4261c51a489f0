import { resolve } from 'node:path'
import { clip } from '#lib/wording'
import { type Call, type Guarded, HostError, workspaceOf } from '#sdk'
import type { Context } from './context.ts'
import type { methods } from './methods/index.ts'
import type { KernelCopies } from './store/kernel-copies.ts'
import { snapshotOf } from './store/snapshots.ts'
import { withFile } from './store/steady-file.ts'

interface Image {
  path: string
  content_type: string
  bytes: Buffer
}

const maxImageBytes = 32 * 2 ** 20
const headBytes = 4096

/** How each kind of image begins, read as Latin-1. */
const signatures = {
  'image/png': /^\x89PNG\r\n/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'image/svg+xml': /^[^<]{0,100}(<[?!][^>]*>\s*)*<svg[\s>]/,
}

/** The host reads the image for the kernel, so that looking at a figure does not make it an input of the next. */
export function viewImage(context: Context, kernelCopies: KernelCopies): Guarded<typeof methods.viewImage> {
  const { catalog, needs } = context

  async function ofVersion(call: Call, id: string): Promise<Image> {
    const version = catalog.version(call.session, id)
    const image = await load(version.filename, version.size_bytes, snapshotOf(call.session, version).read())
    return { ...image, path: await kernelCopies.pathOf(call, version) }
  }

  function ofFile(call: Call, given: string): Promise<Image> {
    return withFile(needs.files, call, given, async ({ path, size, chunks }) => ({
      ...(await load(path, size, chunks())),
      path: resolve(workspaceOf(call.session), path),
    }))
  }

  return {
    guard({ version_id, path }, call) {
      if ((version_id === undefined) === (path === undefined))
        throw new HostError('invalid_input', 'Give either version_id or path, as in view_image(path="fig.png").')
      return path === undefined ? { target: version_id } : needs.files.assess(call, path, 'read')
    },
    async handle({ version_id, path = '' }, call) {
      const { bytes, ...image } = await (version_id === undefined ? ofFile(call, path) : ofVersion(call, version_id))
      const isForKernel = call.caller.generation !== undefined
      return { status: 'ok', rendered: false, ...image, ...(isForKernel && { base64: bytes.toString('base64') }) }
    },
  }
}

async function load(name: string, size: number, chunks: AsyncIterable<Uint8Array>): Promise<Omit<Image, 'path'>> {
  if (size > maxImageBytes)
    throw new HostError('too_large', `"${clip(name, 300)}" is over ${maxImageBytes} bytes. Draw it smaller to view it.`)
  const copies: Buffer[] = []
  for await (const chunk of chunks) copies.push(Buffer.from(chunk))
  const bytes = Buffer.concat(copies)
  const head = bytes.toString('latin1', 0, headBytes)
  const content_type = Object.entries(signatures).find(([, signature]) => signature.test(head))?.[0]
  if (content_type) return { content_type, bytes }
  throw new HostError('invalid_input', `"${clip(name, 300)}" is not a PNG, JPEG, GIF, WebP or SVG image.`)
}
