import { join } from 'node:path'
import { makeFolder, replaceFile } from '#lib/sync'
import type { Cell } from '../../plugins/kernel/contract.ts'

const formats: { mime: string; extension: string; encoding: BufferEncoding }[] = [
  { mime: 'image/png', extension: 'png', encoding: 'base64' },
  { mime: 'image/jpeg', extension: 'jpg', encoding: 'base64' },
  { mime: 'image/gif', extension: 'gif', encoding: 'base64' },
  { mime: 'image/webp', extension: 'webp', encoding: 'base64' },
  { mime: 'image/svg+xml', extension: 'svg', encoding: 'utf8' },
  { mime: 'application/pdf', extension: 'pdf', encoding: 'base64' },
]

export function hasFigure(data: Record<string, unknown>): boolean {
  return formats.some(({ mime }) => typeof data[mime] === 'string')
}

/** Writes a cell's figures in every format that it gave, and returns their paths. */
export function saveFigures(folder: string, cellNumber: number, { outputs }: Cell): string[] {
  const figures = outputs.flatMap((output) => ('data' in output && hasFigure(output.data) ? [output.data] : []))
  if (figures.length > 0) makeFolder(folder)
  return figures.flatMap((data, index) =>
    formats.flatMap(({ mime, extension, encoding }) => {
      const content = data[mime]
      if (typeof content !== 'string') return []
      const file = join(folder, `cell-${cellNumber}-${index + 1}.${extension}`)
      replaceFile(file, Buffer.from(content, encoding))
      return [file]
    }),
  )
}
