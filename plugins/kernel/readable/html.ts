import { createRequire } from 'node:module'

const require = createRequire(import.meta.url)

const unseen = new Set(['script', 'style', 'head', 'template'])
const block = /^(?:p|div|br|hr|h[1-6]|li|dt|dd|pre|table|caption|tr|section|summary|details|blockquote)$/
const raised: Record<string, string> = { sup: '^', sub: '_' }
const maxSpan = 100

/** The words of a fragment, a line for each block. A table's cells stay in their columns, between bars. */
export function htmlToText(html: string): string {
  // Few cells show HTML, so a host does not load the parser at its start.
  const { Parser }: typeof import('htmlparser2') = require('htmlparser2')
  const pieces: string[] = []
  const depth = { unseen: 0, pre: 0, cell: 0 }
  let columns = new Columns()
  const isSpaced = (): boolean => /\s/.test(pieces.at(-1)?.at(-1) ?? ' ')
  const space = (): unknown => isSpaced() || pieces.push(' ')
  const breakLine = (): unknown => (depth.cell > 0 ? space() : pieces.push('\n'))

  new Parser({
    onopentag(name, { colspan, rowspan, alt }) {
      if (unseen.has(name)) depth.unseen++
      if (block.test(name)) breakLine()
      if (name === 'pre') depth.pre++
      if (name === 'table' && depth.cell === 0) columns = new Columns()
      if (name === 'tr' && depth.cell === 0) columns.nextRow()
      if (name === 'td' || name === 'th') {
        pieces.push(depth.cell++ === 0 ? '| '.repeat(columns.place(spanOf(colspan), spanOf(rowspan))) : ' ')
      }
      if (name === 'img') pieces.push(`[image${alt ? `: ${alt}` : ''}]`)
      if (Object.hasOwn(raised, name)) pieces.push(raised[name] as string)
    },
    ontext(text) {
      if (depth.unseen > 0) return
      const words = depth.pre > 0 ? text : text.replace(/\s+/g, ' ')
      const piece = depth.pre === 0 && isSpaced() ? words.trimStart() : words
      if (piece) pieces.push(piece)
    },
    onclosetag(name) {
      if (unseen.has(name)) depth.unseen--
      if (name === 'pre') depth.pre--
      if (name === 'td' || name === 'th') {
        depth.cell--
        space()
      }
      if (block.test(name)) breakLine()
    },
  }).end(html)
  const lines = pieces.join('').split('\n')
  return lines.flatMap((line) => line.trimEnd() || []).join('\n')
}

function spanOf(attribute: string | undefined): number {
  return Math.min(Math.max(Number.parseInt(attribute ?? '', 10) || 1, 1), maxSpan)
}

/** Follows the cells that span rows or columns. */
class Columns {
  /** For each column, the last row that a cell fills. */
  readonly #filledTo: number[] = []
  #row = 0
  #column = -1

  nextRow(): void {
    this.#row++
    this.#column = -1
  }

  /** Returns how many columns the cell lies past the one before. */
  place(colspan: number, rowspan: number): number {
    const before = this.#column
    do this.#column++
    while ((this.#filledTo[this.#column] ?? -1) >= this.#row)
    for (let step = 0; step < colspan; step++) this.#filledTo[this.#column + step] = this.#row + rowspan - 1
    return this.#column - before
  }
}
