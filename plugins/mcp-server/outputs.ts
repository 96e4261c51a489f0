import { stripVTControlCharacters } from 'node:util'
import { type Output, outputText, readableText } from 'labhost/plugins/kernel/contract'

const rasterTypes = ['image/png', 'image/jpeg', 'image/gif', 'image/webp']
const inlineImage = /\bsrc=["']?data:image\/[\w+]+;base64,([\w+/=]+)/g
const setAside = /The whole image\/[\w+]+ is in .*\/(output-\d+\.\w+)\]$/m

/** Each image's bytes, or the name under which the host has set it aside. */
export function imagesOf(outputs: Output[]): (Buffer | string)[] {
  return outputs.flatMap((output) => ('data' in output ? imagesIn(output.data) : []))
}

/** The output with one textual form, and no colour codes. Images travel beside it. */
export function plain(output: Output): Output {
  if (output.output_type === 'stream') return { ...output, text: stripVTControlCharacters(output.text) }
  if (output.output_type === 'error') return { ...output, traceback: output.traceback.map(stripVTControlCharacters) }
  return { ...output, data: { 'text/plain': stripVTControlCharacters(readableText(output.data)) }, metadata: {} }
}

/** Takes outputs that are already plain. */
export function textOf(outputs: Output[]): string {
  const pieces = outputs.map(outputText)
  return pieces
    .map((piece, index) => (piece.endsWith('\n') || index === pieces.length - 1 ? piece : `${piece}\n`))
    .join('')
}

function imagesIn(bundle: Record<string, unknown>): (Buffer | string)[] {
  const name = setAside.exec(String(bundle['text/plain']))?.[1]
  if (name) return [name]
  const { 'image/svg+xml': svg, 'text/html': html } = bundle
  const raster = rasterTypes.map((type) => bundle[type]).find((each) => typeof each === 'string')
  if (raster !== undefined) return [Buffer.from(raster, 'base64')]
  if (typeof svg === 'string') return [Buffer.from(svg)]
  const inline = typeof html === 'string' ? [...html.matchAll(inlineImage)] : []
  return inline.map(([, base64 = '']) => Buffer.from(base64, 'base64'))
}
