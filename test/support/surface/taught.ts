import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkout } from '../declarations.ts'
import type { Surface } from './breaks.ts'

/** The surface, with only those TypeScript names that the user docs or the examples show, or have shown. The rest is free to change. */
export function taughtPart(surface: Surface, released: Surface): Surface {
  const filesIn = (folder: string, pattern: RegExp) =>
    readdirSync(join(checkout, folder), { recursive: true }).flatMap((file) =>
      pattern.test(file) ? join(folder, file) : [],
    )
  const read = (file: string) => readFileSync(join(checkout, file), 'utf8')
  const pages = ['README.md', ...filesIn('docs', /^[^/]+\.md$/)].map(read).join('\n')
  const code = [...pages.match(/```ts[^`]+```|`[^`\n]+`/g), ...filesIn('examples', /\.ts$/).map(read)].join('\n')
  const words = new Set(code.match(/labhost(\/[\w/-]+)|\w+/g))
  // Each bundled plugin is taught as `labhost/plugins/NAME`, and a contract only by its own path.
  const isTaught = (entry: string) => !entry.endsWith('/contract') || words.has(entry)

  const names = Object.entries(surface.names).flatMap(([set, all]) => {
    const entry = /^(?:values of|types of|members of \w+ in) (.+)/.exec(set)?.[1]
    const isShown = (name: string) => isTaught(entry) && (name === 'default' || words.has(name))
    const kept = entry ? all.filter((name) => isShown(name) || released.names[set]?.includes(name)) : all
    return kept.length > 0 ? [[set, kept]] : []
  })
  return { ...surface, names: Object.fromEntries(names) }
}
