import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkout } from '../declarations.ts'

export const source = (file: string) => readFileSync(join(checkout, file), 'utf8')
export const code = (text: unknown) => `\`${text}\``

/** Outside backticks, nothing in it is read as markup. */
export const plain = (text = '') =>
  text.replace(/`[^`]*`|[*<[]|\b_|_\b/g, (found) => (found.length > 1 ? found : `\\${found}`))

export function table(header: string[], rows: string[][]) {
  const line = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`
  return [header, header.map(() => '---'), ...rows].map(line).join('\n')
}

/** The documentation comments of a file's keys. A key that occurs twice has both, in order. */
export function commentsIn(file: string): Record<string, string[]> {
  const comments = {}
  for (const [, text, key] of source(file).matchAll(/\/\*\*((?:(?!\*\/).)*)\*\/\n +(\w+):/gs))
    comments[key] = [...(comments[key] ?? []), text.replace(/\s*\n +\*? ?/g, ' ').trim()]
  return comments
}

const spellingsOf = (schema) => [schema, ...(schema?.anyOf ?? schema?.oneOf ?? []).flatMap(spellingsOf)].filter(Boolean)

/** The keys of a JSON Schema at every depth. `[]` stands for a list's items, and `NAME` for any key. */
export function keysOf(schema, prefix = '') {
  return spellingsOf(schema).flatMap(({ properties = {}, required = [], items, additionalProperties }) => [
    ...Object.entries(properties).flatMap(([key, field]) => [
      { key, path: prefix + key, isRequired: required.includes(key) && !('default' in field), ...field },
      ...keysOf(field, `${prefix}${key}.`),
    ]),
    ...keysOf(items, prefix.replace(/\.?$/, '[].')),
    ...keysOf(additionalProperties, `${prefix}NAME.`),
  ])
}

/** What a key is for, with its choices and its default. */
export function meaningOf({ description, enum: choices, default: usual }) {
  const isShown = usual !== undefined && !['{}', '[]', '""'].includes(JSON.stringify(usual))
  const oneOf = choices?.length > 1 && `One of ${choices.map(code).join(', ')}.`
  return [plain(description), oneOf, isShown && `Default: ${code(JSON.stringify(usual))}.`].filter(Boolean).join(' ')
}
