import { existsSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import type { Session } from '#sdk'
import type { Cell } from '../contract.ts'
import { spilledTextName, spillFolder } from './spill.ts'

interface Page {
  text: string
  next_offset: number | null
  total_bytes: number
}

/** A page of everything that a cell printed, whether or not it all fitted in the cell. */
export async function readPrinted(session: Session, cell: Cell, offset: number, limit: number): Promise<Page> {
  const spilled = join(spillFolder(session, cell.cell_id), spilledTextName)
  if (!existsSync(spilled)) {
    const whole = Buffer.from(cell.outputs.map((output) => ('text' in output ? output.text : '')).join(''))
    return page(whole.subarray(offset, offset + limit), offset, whole.length)
  }
  const file = await open(spilled)
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(limit), 0, limit, offset)
    return page(buffer.subarray(0, bytesRead), offset, (await file.stat()).size)
  } finally {
    await file.close()
  }
}

function page(bytes: Buffer, offset: number, total_bytes: number): Page {
  // As a stream, the decoder holds back a character that the page ends in the middle of.
  const text = new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: true })
  const isLast = offset + bytes.length >= total_bytes
  return { text, next_offset: isLast ? null : offset + Buffer.byteLength(text), total_bytes }
}
