// To a cell, what lies outside the sandbox does not exist. These say when that is why something failed.
import { homedir } from 'node:os'
import { dirname, resolve } from 'node:path'
import type { Output } from 'labhost/plugins/kernel/contract'
import { follow } from '#lib/links'
import { isWithin } from '#lib/paths'
import type { Notice, Settings } from '#sdk'
import type { FileLayout } from './layout.ts'
import { whyNotMountable } from './trust.ts'

interface Sandboxed {
  settings: Settings
  workspace: string
  /** What `~` is in a cell. */
  home: string
  layout(): FileLayout
}

const scannedChars = 4000
const maxExplained = 3
const failedOnPath = /no such file|not found|not exist|n't exist|read-only file system|not a git repository/i
/** In quotes, it may have spaces. */
const pathInText = /(["'‘])((?:\.\.|~)?\/.*?)(?:\1|’)|(?<![\w/:.])((?:\.\.|~)?\/[^\s"':,]+)/g
const gitOnHiddenFile = /(\S+): (?:can only add regular files|unsupported file type)/

/** The end of what a cell printed or raised, which is all that is known of a subprocess or a C library that failed. */
export function lastLines(outputs: readonly Output[]): string[] {
  return outputs.slice(-10).flatMap((output) => {
    if (output.output_type === 'stream') return output.text.slice(-scannedChars).split('\n')
    return output.output_type === 'error' ? `${output.ename}: ${output.evalue.slice(0, scannedChars)}` : []
  })
}

export function explainFailures(lines: readonly string[], sandboxed: Sandboxed): Notice[] {
  const paths = lines
    .filter((line) => failedOnPath.test(line) || line.startsWith('FileNotFoundError'))
    .flatMap((line) => [...line.matchAll(pathInText)].map(([, , quoted, bare]) => quoted ?? bare ?? ''))
  const messages = [...new Set(paths)].slice(-20).flatMap((path) => aboutPath(path, sandboxed) ?? [])
  const hidden = lines.map((line) => gitOnHiddenFile.exec(line)?.[1]).find(Boolean)
  if (hidden) {
    messages.push(
      `Git tracks ${hidden}, which the sandbox hides as a secret or by a rule. Leave it out, as in: git add -A -- . ':!${hidden}'`,
    )
  }
  return messages.slice(0, maxExplained).map((message) => ({ kind: 'sandbox', message }))
}

function aboutPath(given: string, { settings, workspace, home, layout }: Sandboxed): string | undefined {
  const inCell = resolve(workspace, given.replace(/^~/, home))
  const isInHome = isWithin(inCell, home)
  const meant = isInHome ? (settings.env.HOME ?? homedir()) + inCell.slice(home.length) : inCell
  // In a team, what exists outside is none of a member's business.
  const found = settings.team ? null : (follow(meant) ?? follow(dirname(meant)))
  if (!found || (isInHome && follow(inCell)) || whyNotMountable(found.real, false, settings)) return undefined
  if (layout().accessTo(found.real) !== 'hidden' || isWithin(found.real, workspace)) return undefined
  const why = isInHome ? `In a cell, ~ is a folder of the project's own. ${found.real}` : found.real
  return `${why} exists, but outside the sandbox. host.request_mount(${JSON.stringify(found.real)}) asks a person to open it, and keeps your variables.`
}
