import { isSecretPath, sensitiveNames } from 'labhost/plugins/files/contract'
import { clip } from '#lib/wording'
import { HostError } from '#sdk'

export const manifestFile = 'SKILL.md'
export const sidecarFile = 'kernel.py'
const deepestPath = 10

export const nameRule = 'A name has up to 64 letters, digits, spaces, dots, dashes and underscores'

/** Wider than the format's own rule, which many skills in use break. */
export function isUsableName(name: string): boolean {
  return /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._-]{0,63}$/u.test(name) && Buffer.byteLength(name) < 256 && !isSecretPath(name)
}

const pythonKeywords = new Set(
  `and as assert async await break class continue def del elif else except finally for from global if import in is
   lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
)

/** The name as a Python identifier. Skills that share one count as the same skill. */
export function moduleOf(name: string): string {
  const module = name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\P{XID_Continue}/gu, '_')
  return /^\p{XID_Start}/u.test(module) && !pythonKeywords.has(module) ? module : `_${module.replace(/^_/, '')}`
}

export function importOf(name: string): string {
  return `from labhost_skills import ${moduleOf(name)}`
}

/** Why no skill may hold a file at this path, if none may. */
export function pathProblem(path: string): string | undefined {
  const parts = path.split('/')
  if (/^(\/|~\/|[a-z]:)/i.test(path) || parts.includes('..')) return "leaves the skill's folder"
  if (/[\p{Cc}\p{Cs}\\]/u.test(path) || parts.some((part) => !part || Buffer.byteLength(part) > 255))
    return 'is not a usable file name'
  if (parts.length > deepestPath) return `is more than ${deepestPath} levels deep`
  // Git runs the hooks that it finds in its folder.
  if (parts.some((part) => part.toLowerCase() === '.git')) return 'belongs to git'
  const isSensitive = parts.some((part) => sensitiveNames.includes(part.toLowerCase()))
  return isSensitive || isSecretPath(path) ? 'has the name of a secret' : undefined
}

/** A caller's path in its one spelling. */
export function pathInSkill(given: string): string {
  const path = given
    .split(/[\\/]/)
    .filter((part) => part !== '.')
    .join('/')
  const problem = pathProblem(path)
  if (!problem) return path
  const remedy = 'Give a path within the skill, such as "references/notes.md".'
  throw new HostError('denied', `The path ${JSON.stringify(clip(given, 200))} ${problem}. ${remedy}`)
}
