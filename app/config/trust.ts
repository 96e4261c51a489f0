import { isUtf8 } from 'node:buffer'
import { hash } from 'node:crypto'
import { existsSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { basename, dirname, join, relative } from 'node:path'
import { makeFolder, replaceFile, syncToDisk } from '#lib/sync'
import { inert } from '#lib/wording'
import { userFolders } from '../../core/config/settings.ts'
import { ownFolder } from '../../sdk/version.ts'

/** The text of each file that a config runs, by real path. A file that is not for reading has its digest. */
export type Content = Record<string, string>

export type Standing =
  | { status: 'trusted' | 'unknown' | 'trusted by path' }
  | { status: 'changed' /** A unified diff, in lines. */; changes: string[] }

/** What `labhost init` writes, and what labhost's own checkout has. It runs nothing but labhost. */
export const stockConfig = `import { defineConfig } from 'labhost'
import { bundled } from 'labhost/plugins'

export default defineConfig({
  // The whole list, apart from the kernel. Add your own after the bundled ones.
  plugins: [...bundled],
  // Each plugin's options, under its id. For example: kernel: { python: '.venv/bin/python' }
  options: {},
})
`

export async function contentOf(configFile: string): Promise<Content> {
  const text = textOf(configFile)
  // The usual config needs no parser, which takes a while to start.
  if (text === stockConfig) return { [realpathSync(configFile)]: text }
  const { filesRunBy, isInPackage } = await import('./imports.ts')
  const isForReading = (file: string): boolean => !isInPackage(file) || basename(file) === 'package.json'
  const files = await filesRunBy(configFile)
  return Object.fromEntries(files.map((file) => [file, isForReading(file) ? textOf(file) : digestOf(file)]))
}

export async function standingOf(configFile: string, content: Content): Promise<Standing> {
  const place = placeOf(configFile)
  const stock = dirname(place) === ownFolder ? { [place]: stockConfig } : undefined
  const trusted = trustedContent(configFile) ?? stock
  if ([trusted, stock].some((each) => JSON.stringify(each) === JSON.stringify(content))) return { status: 'trusted' }
  if (!trusted) return { status: existsSync(markerOf(configFile)) ? 'trusted by path' : 'unknown' }
  return { status: 'changed', changes: await differences(trusted, content, dirname(place)) }
}

export function trustedContent(configFile: string): Content | undefined {
  const marker = markerOf(configFile)
  const text = existsSync(marker) ? readFileSync(marker, 'utf8') : ''
  // Version 0.1.0 kept only the path, which says nothing of what is there now.
  return text.startsWith('{') ? JSON.parse(text) : undefined
}

export function trust(configFile: string, content: Content): void {
  const marker = markerOf(configFile)
  makeFolder(dirname(marker), 0o700)
  replaceFile(marker, JSON.stringify(content), 0o600)
}

export function distrust(configFile: string): void {
  const marker = markerOf(configFile)
  if (!existsSync(marker)) return
  rmSync(marker)
  syncToDisk(dirname(marker))
}

/** Not where a link leads, since the paths in a config start from the folder where it is found. */
function placeOf(configFile: string): string {
  return join(realpathSync(dirname(configFile)), basename(configFile))
}

// One marker file for each config, so that two commands never race over a shared list.
function markerOf(configFile: string): string {
  return join(userFolders().config, 'trusted', hash('sha256', placeOf(configFile)))
}

/** Line ends change with the checkout, and mean the same to JavaScript. */
function textOf(file: string): string {
  const bytes = readFileSync(file)
  return isUtf8(bytes) ? bytes.toString().replaceAll('\r\n', '\n') : digestOf(file)
}

function digestOf(file: string): string {
  return `SHA-256 ${hash('sha256', readFileSync(file))}\n`
}

async function differences(before: Content, after: Content, folder: string): Promise<string[]> {
  const { structuredPatch } = await import('diff')
  const files = Object.keys({ ...before, ...after }).filter((file) => before[file] !== after[file])
  return files.flatMap((file) => {
    const [old, now] = [before[file], after[file]]
    const note = old === undefined ? ' (new)' : now === undefined ? ' (no longer imported)' : ''
    const patch = structuredPatch('', '', old ?? '', now ?? old ?? '', '', '', { context: 2, timeout: 2000 })
    const lines = patch?.hunks.flatMap(({ newStart, lines }) => [`@@ line ${newStart}`, ...lines])
    return [`=== ${relative(folder, file)}${note}`, ...(lines ?? ['It differs throughout.'])].map((line) =>
      inert(line.replaceAll('\t', '  ')),
    )
  })
}
