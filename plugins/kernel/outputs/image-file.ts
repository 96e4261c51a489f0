import { readFile, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { HostError, type Session } from '#sdk'
import { spillFolder } from './spill.ts'

const maxBytes = 64 * 2 ** 20
const imageName = /^output-\d+\.(png|jpg|gif|webp|svg)$/

/** An image that was too large to keep in its cell, in base64. */
export async function readImageFile(session: Session, cellId: string, name: string): Promise<string> {
  if (!imageName.test(name)) throw new HostError('invalid_input', 'An image has a name such as output-1.png.')
  const file = join(spillFolder(session, cellId), name)
  const { size } = await stat(file).catch(() => {
    throw new HostError('not_found', `The cell ${cellId} has no ${name}.`)
  })
  if (size > maxBytes) throw new HostError('too_large', `${name} is over ${maxBytes / 2 ** 20} MiB. Draw it smaller.`)
  return readFile(file, 'base64')
}
