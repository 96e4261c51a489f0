import { isMap, isScalar, parseDocument } from 'yaml'
import { clip } from '#lib/wording'
import { HostError } from '#sdk'
import { textOf } from './text.ts'

const longestHeader = 16_000
const mostKeys = 100
const longestDescription = 1024
const standardKeys = ['name', 'description', 'license', 'compatibility', 'metadata', 'allowed-tools']
const standardName = /^[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u

export interface Manifest {
  /** What the front matter calls the skill. Its folder's name is the one that counts. */
  declaredName: string
  description: string
  /** The whole file. */
  content: string
  /** What follows the front matter. */
  instructions: string
  warnings: string[]
}

interface Field {
  key: string
  /** Undefined for a list or a map. */
  text: string | undefined
  warning?: string
}

/** Reads a SKILL.md. What departs from the format is a warning, as long as the meaning is clear. */
export function readManifest(bytes: Uint8Array, folderName: string): Manifest {
  const content = textOf(bytes)
  if (content === undefined) throw unreadable('is not UTF-8 text. Save it as UTF-8.')
  const { header, instructions } = split(content)
  const fields = fieldsOf(header)

  function only(wanted: string): string {
    const [field, repeat] = fields.filter(({ key }) => key.toLowerCase() === wanted)
    if (repeat) throw unreadable(`gives "${wanted}" twice. Remove one.`)
    return field?.text?.trim() ?? ''
  }

  const [declaredName, description] = [only('name'), only('description')]
  if (/^(|~|null)$/.test(description))
    throw unreadable('has no description. Add "description: what it does, and when to use it" to its front matter.')

  const oddKeys = fields.map(({ key }) => key).filter((key) => !standardKeys.includes(key))
  const warnings = [
    ...fields.map(({ warning }) => warning),
    declaredName !== folderName &&
      `Its front matter ${declaredName ? `names it "${clip(declaredName, 100)}"` : 'has no name'}, so it goes by its folder's name.`,
    !standardName.test(folderName) && 'Other tools accept only lower-case letters, digits and single dashes in a name.',
    description.length > longestDescription && `Its description is over ${longestDescription} characters.`,
    oddKeys.length > 0 && `These keys are not in the Agent Skills format: ${clip(oddKeys.join(', '), 200)}.`,
  ].filter((warning) => typeof warning === 'string')
  return { declaredName, description, content, instructions, warnings }
}

function split(content: string): { header: string; instructions: string } {
  const opening = /^\s*---[ \t]*\n/.exec(content)
  if (!opening) throw unreadable('does not begin with front matter. Its first line must be "---".')
  const rest = content.slice(opening[0].length)
  const closing = /^---[ \t]*$/m.exec(rest)
  if (!closing) throw unreadable('has no "---" line to end its front matter.')
  if (closing.index > longestHeader) throw unreadable(`has over ${longestHeader} characters of front matter.`)
  return { header: rest.slice(0, closing.index), instructions: rest.slice(closing.index + closing[0].length).trim() }
}

/** People write prose where YAML wants quotes, so a header that does not parse is read one key at a time. */
function fieldsOf(header: string): Field[] {
  const entries = header.split(/^(?=[\w-]+[ \t]*:)/m)
  if (entries.length > mostKeys) throw unreadable(`has over ${mostKeys} keys in its front matter.`)
  return parsed(header) ?? entries.flatMap((entry) => parsed(entry) ?? asProse(entry))
}

function parsed(yaml: string): Field[] | undefined {
  // With this schema `name: 2024` stays text. Aliases are never expanded, so they cannot multiply.
  const { contents, errors } = parseDocument(yaml, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false })
  if (errors.length > 0 || !isMap(contents)) return undefined
  const fields = contents.items.map(({ key, value }): Field => {
    const name = isScalar(key) ? String(key.value) : '?'
    if (!isScalar(value)) return { key: name, text: undefined }
    const isCut = name === 'description' && value.type === 'PLAIN' && /^[ \t]+#/.test(yaml.slice(value.range[1]))
    const warning = isCut ? 'Its description ends at a "#", which starts a YAML comment. Put it in quotes.' : undefined
    return { key: name, text: String(value.value), warning }
  })
  return fields.some(({ key, text }) => /^description$/i.test(key) && text === undefined) ? undefined : fields
}

function asProse(entry: string): Field[] {
  const [, key, value = ''] = /^([\w-]+)[ \t]*:(.*)/s.exec(entry) ?? []
  if (!key) return []
  const text = value.replace(/^[ \t]*[|>][+-]?[ \t]*\n/, '').replace(/\s+/g, ' ')
  const warning = `Its "${clip(key, 100)}" is not a valid YAML value, and was read as plain text. Put it in quotes.`
  return [{ key, text, warning }]
}

function unreadable(reason: string): HostError {
  return new HostError('failed', `Its SKILL.md ${reason}`)
}
