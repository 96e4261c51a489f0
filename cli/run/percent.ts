import { hasBareMagic, isWrittenByJupytext, metadataOf, revive, uncommentMagics } from './jupytext.ts'
import { blankStrings } from './python-text.ts'
import type { SourceCell } from './read-cells.ts'

interface Section {
  marker: string
  /** The number of its first line, from 1. */
  line: number
  lines: Line[]
}

export interface Line {
  text: string
  /** The text with each string blanked out. */
  bare: string
}

const marker = /^#[ \t]*%%(?:[ \t].*)?$/
const jupytextMarker = /^\s*#\s*(%%+(\s.*)?|<codecell>\s*|In\[[\d ]*\]:?\s*)$/
const proseMarker = /\[(markdown|md|raw)\]/i
const continuesStatement = /^([ \t)\]}]|(else|elif|except|finally)\b)/

const isCode = (text: string): boolean => !/^\s*(#|$)/.test(text)
const isProse = ({ bare }: Line): boolean => !isCode(bare.replace(/^\s*[ru]?"+/i, ''))

/** The cells of a script: one, unless it has `# %%` lines. */
export function splitScript(script: string): SourceCell[] {
  const text = script.replace(/\r\n?/g, '\n')
  const bare = blankStrings(text).split('\n')
  const lines = text.split('\n').map((each, index) => ({ text: each, bare: bare[index] ?? '' }))
  const markers = bare.filter((each) => marker.test(each))
  const isJupytext = markers.length > 0 && isWrittenByJupytext(text, markers)
  const restoresMagics = isJupytext && !hasBareMagic(text, bare)
  const sections = sectionsOf(
    lines,
    isJupytext ? (index) => jupytextMarker.test(bare[index] ?? '') : betweenStatements(bare),
  )
  return sections.flatMap((section) => cellOf(section, restoresMagics, sections.length === 1) ?? [])
}

/** A cut inside a function or a loop would run the rest of its body once, and outside it. */
function betweenStatements(lines: string[]): (index: number) => boolean {
  const cuts = new Set<number>()
  let waiting: number[] = []
  let previous = ''
  for (const [index, line] of lines.entries()) {
    if (marker.test(line)) waiting.push(index)
    if (!isCode(line)) continue
    if (!continuesStatement.test(line) && !previous.startsWith('@')) for (const each of waiting) cuts.add(each)
    waiting = []
    previous = line
  }
  for (const each of waiting) cuts.add(each)
  return (index) => cuts.has(index)
}

function sectionsOf(lines: Line[], isCut: (index: number) => boolean): Section[] {
  const sections: Section[] = [{ marker: '', line: 1, lines: [] }]
  for (const [index, line] of lines.entries()) {
    if (isCut(index)) sections.push({ marker: line.text, line: index + 2, lines: [] })
    else sections.at(-1)?.lines.push(line)
  }
  return sections
}

function cellOf(section: Section, restoresMagics: boolean, isWhole: boolean): SourceCell | undefined {
  const isMarkedProse = proseMarker.test(section.marker)
  if (isMarkedProse && section.lines.every(isProse)) return undefined
  const { tags, language, magicArguments, activeIn } = metadataOf(section.marker)
  let { line } = section
  let texts = section.lines.map(({ text }) => text)
  if (language && !/^python$/i.test(language)) {
    texts = [`%%${language} ${magicArguments}`.trim(), ...revive(texts)]
    line--
  } else if (activeIn?.includes('ipynb') && !activeIn.includes('py')) texts = revive(texts)
  else if (restoresMagics && !isMarkedProse) texts = uncommentMagics(section.lines)
  if (!texts.some(isCode)) return undefined

  const start = texts.findIndex((text) => text.trim())
  const isSkipped = tags.includes('skip-execution') || (activeIn && !activeIn.includes('ipynb'))
  return {
    code: texts.slice(start).join('\n').trimEnd(),
    mayFail: tags.includes('raises-exception'),
    inScript: { line: line + start, isWhole },
    ...(isSkipped && { skippedBy: section.marker.trim() }),
  }
}
