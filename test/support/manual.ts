import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkout } from './declarations.ts'

const fenced = /^( *)```(\w*) ?([^\n]*)\n(.*?)^\1```$/gms

export function readPage(path: string) {
  const text = readFileSync(join(checkout, path), 'utf8')
  const prose = text.replace(fenced, '')
  const fences = [...text.matchAll(fenced)].map(([, indent, language, marks, code]) => ({
    language,
    marks,
    code: code.replace(RegExp(`^${indent}`, 'gm'), ''),
  }))
  return {
    path,
    text,
    prose,
    /** What stands between single backticks. */
    spans: [...prose.matchAll(/`([^`\n]+)`/g)].map(([, span]) => span.replaceAll('\\|', '|')),
    fences,
    blocks: (language: string) => fences.flatMap((each) => (each.language === language ? each.code : [])),
  }
}

export type Page = ReturnType<typeof readPage>

const markdownIn = (folder: string) =>
  readdirSync(join(checkout, folder), { recursive: true }).flatMap((file) =>
    file.endsWith('.md') ? join(folder, file) : [],
  )

/** Every page that a user, or an agent, is given to read. */
export const pages = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  ...['docs', 'examples', 'plugins/skills/bundled'].flatMap(markdownIn),
].map(readPage)

/** Those of the manual that are not generated. */
export const writtenPages = pages.filter(({ path }) => /^docs\/[^/]+$/.test(path))

/** The problems that `find` has with any page, each with that page's name. */
export const problemsIn = (find: (page: Page) => string[]) =>
  pages.flatMap((page) => find(page).map((problem) => `${page.path}: ${problem}`))
