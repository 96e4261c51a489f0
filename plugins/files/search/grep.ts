import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import type { Call } from '#sdk'
import { Budget } from '../budget.ts'
import type { Context } from '../context.ts'
import { requirePlainFile } from '../disk/disk.ts'
import { explaining, refusal } from '../disk/failures.ts'
import type { Input, Output } from '../methods.ts'
import { compare } from './collection.ts'
import { countByDescriptor, countByName } from './count.ts'
import { reachesPastAscii } from './encodings.ts'
import {
  asText,
  checkAndCount,
  checkEncodings,
  closing,
  type OpenText,
  openTexts,
  searchOpenFiles,
} from './open-files.ts'
import { Glob } from './pattern.ts'
import { whyStopped } from './scan.ts'
import { Counts, type Search } from './search.ts'

/** A write just before the call spoils the first try, and should not cost the slow way. */
const triesByName = 2

type Hit = Output<'grep'>['matches'][number]

/** Counts the matches everywhere, and then fetches the lines of the first few files. */
export async function grep(context: Context, input: Input<'grep'>, call: Call): Promise<Output<'grep'>> {
  const { checker, disk, options } = context
  const { target, rules } = await checker.admit(call, input.path ?? '.', 'search')
  const search: Search = {
    disk,
    rules,
    budget: new Budget(options, call.signal),
    signal: call.signal,
    pattern: input.pattern,
    start: target,
    include: includeGlob(input),
    mostHits: options.grepHits,
    textBytes: options.textBytes,
    isApproved: target.sensitiveAs !== undefined,
  }

  const counts = disk.stat(target).isDirectory()
    ? await countInFolder(context, search, call)
    : await countInFile(search)
  // Counting may have used up its time, and what it found should still be shown.
  const matches = await firstHits({ ...search, budget: new Budget(options, call.signal) }, counts, options.hitChars)

  const names = counts.withheld.items()
  tellWithheld(call, names)
  const notUtf8 = counts.notUtf8.items()
  if (notUtf8.length > 0) {
    const more = counts.notUtf8.offered > notUtf8.length ? ', …' : ''
    const advice = 'so grep may miss or garble what is beyond ASCII. Open such a file in a cell, with its own encoding.'
    call.notice('files_not_utf8', `Not UTF-8: ${notUtf8.join(', ')}${more}, ${advice}`)
  }
  const total = Math.max(counts.lines, matches.length)
  const counters = counts.skips.report(call, 'grep', matches.length, total, counts.incomplete)
  return { matches, ...counters, ...(names.length > 0 && { withheld: names }) }
}

export function includeGlob({ include }: Input<'grep'>): Glob | undefined {
  return include ? new Glob(include.includes('/') ? include : `**/${include}`) : undefined
}

export function tellWithheld(call: Call, names: string[]): void {
  if (names.length > 0)
    call.notice('files_withheld', `grep left out ${names.join(', ')}, which may hold credentials. Name one to ask.`)
}

async function countInFolder({ checker }: Context, search: Search, call: Call): Promise<Counts> {
  let current = search
  const isIndexed = isWithin(search.start.path, search.rules.workspace)
  for (let tries = 0; isIndexed && tries < triesByName; tries++) {
    const counts = await countByName(current)
    // Had a folder been swapped for a link and back, even a bare count could tell of a file outside.
    const rules = await checker.rules(call)
    const isSteady = rules.tree.revision === current.rules.tree.revision
    current = { ...current, rules }
    if (isSteady) return counts ?? countByDescriptor(current)
  }
  return countByDescriptor(current)
}

async function countInFile(search: Search): Promise<Counts> {
  const { disk, start } = search
  requirePlainFile(disk.stat(start), start.name)
  const text = explaining(start.name, () => asText(start.path, disk.open(start)))
  if (!text) throw refusal('failed', start.name, 'is binary, and grep searches only text.')
  const counts = new Counts(search)
  await checkAndCount(search, [text], counts).catch((error) => {
    counts.incomplete = whyStopped(error)
  })
  return counts
}

async function firstHits(search: Search, counts: Counts, hitChars: number): Promise<Hit[]> {
  const { rules, mostHits } = search
  const files: OpenText[] = []
  let expected = 0
  for (const { path, lines } of counts.files.items()) {
    if (expected >= mostHits) break
    const opened = openTexts(search, [path])
    files.push(...opened)
    expected += opened.length * lines
  }
  if (files.length === 0) return []

  const hits: Hit[] = []
  const garbled = new Set<string>()
  const limits = [`--max-count=${mostHits}`, `--max-columns=${4 * hitChars}`, '--max-columns-preview']
  function take(path: string, numbered: string): void {
    const text = numbered
      .slice(numbered.indexOf(':') + 1)
      .replace(/\r? \[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$/, '')
    if (/[\uFFFD\r]/.test(text)) garbled.add(path)
    hits.push({ file: rules.nameOf(path), line: Number.parseInt(numbered, 10), text: clip(text, hitChars) })
  }
  try {
    await closing(files, () => searchOpenFiles(search, files, ['--line-number', '--text', ...limits], take))
    // With any other pattern, every file has been checked.
    if (!reachesPastAscii(search.pattern))
      await closing(openTexts(search, [...garbled]), (texts) => checkEncodings(search, texts, counts))
  } catch (error) {
    counts.incomplete = whyStopped(error)
  }
  return hits.sort((a, b) => compare(a.file, b.file) || a.line - b.line).slice(0, mostHits)
}
