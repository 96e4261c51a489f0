// labhost's own manifests. Each is a file in `databases/`, and needs no other word anywhere.

import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const folder = fileURLToPath(new URL('../databases', import.meta.url))

/** By id. */
export function bundledFiles(): Map<string, string> {
  const names = readdirSync(folder).filter((name) => name.endsWith('.yaml'))
  return new Map(names.sort().map((name) => [name.slice(0, -'.yaml'.length), join(folder, name)]))
}

/** Every start needs these, so they are read from the lines, with no parser. A test holds the two together. */
function outlines(): { flag?: string; domains: string[] }[] {
  return [...bundledFiles().values()].map((file) => {
    const text = readFileSync(file, 'utf8')
    const lines = text.match(/^(base|origins): .*/gm) ?? []
    return {
      flag: /^flag: (\w+)/m.exec(text)?.[1],
      domains: lines.flatMap((line) => line.match(/(?<=https:\/\/)[\w.-]+/g) ?? []),
    }
  })
}

export function bundledFlags(): string[] {
  return outlines().flatMap(({ flag }) => flag ?? [])
}

export function bundledDomains(flags: ReadonlySet<string>): string[] {
  return outlines().flatMap(({ flag, domains }) => (!flag || flags.has(flag) ? domains : []))
}
