import { isContainer, tooLarge } from '../size.ts'

/** What an output says exists. Only the artifact store can confirm an `id`. */
export type Claims = Map<string, 'file' | 'id'>

const claimKey = /^(?:(?:artifact|figure|file|plot|output_file|output_path|saved_file)s?|files_written|saved_to)$/i
const artifactKey = /^artifacts?$/i
const idKey = /^(?:artifact_|version_)?ids?$/i
const mediaTypeKey = /^(?:content|media|mime)_?type$/i
const locationKey = /^(?:saved_to|output_paths?|paths?|dir|directory|folders?)$/i
const proseKey = /^(?:caption|title|label|legend|description|summary|note|comment|text|alt)s?$/i
const pathKey = /^(?:path|filename|file_name|file_path|dir|directory|folder)s?$/i

const longestName = 240
const url = /^(?:[a-z][a-z\d+.-]*:\/\/|(?:data|doi|mailto|urn):|www\.)/i
const extension = /\.\d*[a-z][a-z\d]{0,11}$/i
/** Stricter than `extension`, since prose holds "e.g." and "S.aureus". */
const nameInProse = /(?<![^\s("'`])(?![A-Z]\.)[\w./-]+\.[a-z][a-z\d]{1,7}(?=[)"'`]?[,;:.]?(?:\s|$))/g
const list = /\.[a-z][a-z\d]{1,7}(?:[,;\n]| and )/
const marker = /^\{\{artifact:(.+)\}\}$/

interface Position {
  /** The nearest key above. */
  key: string
  isUnderClaim: boolean
  isUnderArtifact: boolean
}

export function claimsIn(output: unknown, limit: number): Claims {
  const claims: Claims = new Map()

  function note(given: string, position: Position): void {
    if (!position.isUnderClaim || given.length > longestName) return
    for (const text of namesIn(given.trim(), position)) {
      const kind = kindOf(text, position)
      if (kind) claims.set(marker.exec(text)?.[1] ?? text, kind)
    }
    if (claims.size > limit) throw tooLarge(`names more than ${limit} files`)
  }

  function visit(value: unknown, position: Position): void {
    if (typeof value === 'string') note(value, position)
    else if (Array.isArray(value)) for (const item of value) visit(item, position)
    else if (isContainer(value)) {
      for (const [key, child] of Object.entries(value)) {
        // As in {"files": {"counts.csv": "the raw counts"}}.
        if (claimKey.test(position.key) && extension.test(key)) note(key, position)
        visit(child, {
          key,
          isUnderClaim: position.isUnderClaim || claimKey.test(key),
          isUnderArtifact: position.isUnderArtifact || artifactKey.test(key),
        })
      }
    }
  }

  visit(output, { key: '', isUnderClaim: false, isUnderArtifact: false })
  return claims
}

/** A text with spaces is a file's name, a few words about some files, or a caption. */
function namesIn(text: string, { key }: Position): string[] {
  if (!/\s/.test(text)) return [text]
  if (proseKey.test(key) || extension.test(key)) return []
  const isPathKey = claimKey.test(key) || pathKey.test(key)
  const isSeveral = list.test(text) || text.split(/\s/).some((word) => url.test(word))
  if (!isSeveral && (extension.test(text) || text.endsWith('/'))) return [text]
  const mentioned = isPathKey ? (text.match(nameInProse) ?? []) : []
  return !isSeveral && mentioned.length === 0 && locationKey.test(key) && text.includes('/') ? [text] : mentioned
}

function kindOf(text: string, { key, isUnderArtifact }: Position): 'file' | 'id' | undefined {
  if (!text || url.test(text)) return undefined
  if (mediaTypeKey.test(key)) return undefined
  if (marker.test(text)) return 'id'
  if (extension.test(text) && Number.isNaN(Number(text))) return 'file'
  // Beside other keys, a slash is more often a unit or a media type.
  if (text.includes('/')) return (claimKey.test(key) || pathKey.test(key)) && !/^n\/a$/i.test(text) ? 'file' : undefined
  const isId = idKey.test(key) || artifactKey.test(key) || /^(?:art|ver)[a-z]*[_-][a-z]*\d[a-z\d]*$/.test(text)
  return isUnderArtifact && isId ? 'id' : undefined
}
