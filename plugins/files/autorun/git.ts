// Where Git finds things to run. It knows a repository by what a folder holds, and not only by the name `.git`.

import { closeSync, constants, existsSync, fstatSync, openSync, readdirSync, readSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, resolve } from 'node:path'
import { attempt } from '#lib/errno'
import { orElse } from '#lib/or-else'
import { foldCase } from '../rules/names.ts'
import { resolveLinks, selfAndParents } from '../rules/paths.ts'
import { settingsIn } from './git-config.ts'
import type { AutorunPath } from './paths.ts'

/** What the usual hooks hand over to. */
const hookManagers = ['.pre-commit-config.yaml', 'lefthook.yml', '.lefthook.yml', '.husky']
const maxConfigBytes = 2 ** 20

/** `alsoHolding` is a name that is about to be made in it. */
function isGitFolder(folder: string, alsoHolding?: string): boolean {
  const holds = (name: string): boolean => foldCase(name) === alsoHolding || existsSync(`${folder}/${name}`)
  return isDotGit(folder) || (holds('HEAD') && (holds('commondir') || (holds('objects') && holds('refs'))))
}

function isDotGit(path: string): boolean {
  return foldCase(basename(path)) === '.git'
}

/** The paths, made or not, of the repositories that these paths mark. */
export function gitPaths(marks: readonly string[]): AutorunPath[] {
  const folders = marks.map((path) => (isDotGit(path) ? path : dirname(path))).filter((folder) => isGitFolder(folder))
  const shared = folders.flatMap((folder) => pointedAt(folder, textOf(`${folder}/commondir`)) ?? [])
  return [...new Set([...folders, ...shared])].flatMap(pathsIn)
}

export function gitPathsAbove(path: string): AutorunPath[] {
  return gitPaths([...selfAndParents(dirname(path))].flatMap((folder) => [`${folder}/.git`, `${folder}/HEAD`]))
}

/** Whether writing this file would give Git something to run, in a repository that is not there yet. */
export function beginsRepository(path: string): boolean {
  return [...selfAndParents(path)].some((part) => {
    const [folder, name] = [dirname(part), foldCase(basename(part))]
    if (isDotGit(folder)) return !existsSync(folder) && /^(config(\.worktree)?|commondir|hooks)$/.test(name)
    if (name === '.git') return part === path
    return /^(head|objects|refs|commondir)$/.test(name) && isGitFolder(folder, name) && !isGitFolder(folder)
  })
}

/** Where a `.git` file or a `commondir` in this folder leads. */
export function pointedAt(folder: string, text: string): string | undefined {
  const path = text.replace(/^gitdir: |[\r\n]+$/g, '')
  return orElse(() => (path ? resolveLinks(path.startsWith('/') ? path : `${folder}/${path}`) : undefined))
}

function pathsIn(folder: string): AutorunPath[] {
  const configs = ['config', 'config.worktree'].map((name) => `${folder}/${name}`)
  const settings = configs.flatMap((config) => settingsIn(textOf(config)))
  const pathsOf = (key: RegExp, base: string): string[] =>
    settings
      .filter(({ name }) => key.test(name))
      .map(({ value }) => resolve(base, value.replace(/^"(.*)"$/, '$1').replace(/^~(?=\/)/, homedir)))
  const [worktree = isDotGit(folder) ? dirname(folder) : folder] = pathsOf(/^core\.worktree$/, folder)
  const hooks = [`${folder}/hooks`, ...pathsOf(/^core\.hookspath$/, worktree)]
  const managers = hooks.some(holdsHooks) ? hookManagers.map((name) => `${worktree}/${name}`) : []
  return [
    ...[folder, `${folder}/commondir`].map((path) => ({ path, kind: 'git pointer' as const })),
    ...[...configs, ...pathsOf(/^include(if\..+)?\.path$/, folder)].map((path) => ({
      path,
      kind: 'git config' as const,
    })),
    ...[...hooks, ...managers].map((path) => ({ path, kind: 'script' as const })),
  ]
}

function holdsHooks(folder: string): boolean {
  return attempt(() => readdirSync(folder))?.some((name) => !name.includes('.')) ?? false
}

/** Empty if there is no file. A cell may have left a pipe or a huge file there, which must not stall the host. */
function textOf(path: string): string {
  let descriptor: number | undefined
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY)
    const buffer = Buffer.allocUnsafe(Math.min(fstatSync(descriptor).size, maxConfigBytes))
    return buffer.toString('utf8', 0, readSync(descriptor, buffer, 0, buffer.length, 0))
  } catch {
    return ''
  } finally {
    if (descriptor !== undefined) closeSync(descriptor)
  }
}
