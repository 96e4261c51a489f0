// Git needs more than the workspace when that is a worktree, a submodule, or a folder within a checkout.
import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { follow } from '#lib/links'
import { readSmallFile } from '#lib/no-follow/file'
import { isWithin } from '#lib/paths'
import type { Mount, Settings } from '#sdk'
import { isTooMuch } from './trust.ts'

const maxBytes = 2 ** 20

/** The rest of the checkout to read, and the repository to write. */
export function checkoutAround(workspace: string, settings: Settings): Mount[] {
  if (isWithin(workspace, settings.dataDir)) return []
  let top = workspace
  while (top !== '/' && !existsSync(join(top, '.git'))) top = dirname(top)
  const repository = repositoryOf(top)
  if (!repository || isTooMuch(top, settings) || isTooMuch(repository, settings)) return []
  const mounts = [
    { path: top, given: top, writable: false },
    { path: repository, given: repository, writable: true },
  ]
  return mounts.filter(({ path }) => !isWithin(path, workspace))
}

/** A cell could make `.git` lead to any repository, so one elsewhere counts only if it names this checkout in turn. */
function repositoryOf(top: string): string | undefined {
  const dotGit = join(top, '.git')
  const found = follow(dotGit)
  if (found?.stats.isDirectory()) return found.real === dotGit ? dotGit : undefined
  const own = pathIn(dotGit, /^gitdir: (.*)/)
  if (!own || isWithin(own, top)) return undefined
  if (pathIn(join(own, 'config'), /^\s*worktree = (.*)/m) === top) return own
  return pathIn(join(own, 'gitdir'), /(.+)/) === dotGit ? pathIn(join(own, 'commondir'), /(.+)/) : undefined
}

/** The real path that a small file names, from its own folder. */
function pathIn(file: string, pattern: RegExp): string | undefined {
  const named = pattern.exec(smallFile(file))?.[1]
  return named && follow(resolve(dirname(file), named))?.real
}

/** Empty for anything else, since a cell may have left a pipe there. */
export function smallFile(path: string): string {
  return readSmallFile(path, maxBytes)?.toString() ?? ''
}
