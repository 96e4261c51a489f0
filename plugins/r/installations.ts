// Where R may be. None is run for this, so a session that has no R cell pays only for a few looks at folders.

import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, isAbsolute, join } from 'node:path'
import { findProgram } from '#lib/programs'
import type { Finding, Settings } from '#sdk'

const libraryVariables = ['R_LIBS', 'R_LIBS_SITE', 'R_LIBS_USER']

function programsOnPath({ env }: Settings): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter(isAbsolute)
  return folders.flatMap((folder) => findProgram('R', [folder]) ?? [])
}

/** A kernel has a home folder of its own, so R is told where the user's packages are. It fills in the `%`. */
function userLibraries({ env }: Settings): Record<string, string> {
  const home = env.HOME ?? homedir()
  const usual = process.platform === 'darwin' ? '~/Library/R/%a/%v/library' : '~/R/%p-library/%v'
  const given = { ...env, R_LIBS_USER: env.R_LIBS_USER || usual } as Settings['env']
  const expanded = (paths: string): string => paths.replace(/(^|:)~(?=\/)/g, (_, before) => before + home)
  return Object.fromEntries(libraryVariables.flatMap((name) => (given[name] ? [[name, expanded(given[name])]] : [])))
}

export function foldersOfR(settings: Settings): string[] {
  const installations = programsOnPath(settings).flatMap((program) => {
    const prefix = dirname(dirname(realpathSync(program)))
    // A prefix such as ~/.local holds far more than R.
    const isWhole = ['conda-meta', 'library'].some((name) => existsSync(join(prefix, name)))
    const withLibraries = [dirname(dirname(program)), prefix].filter((each) => existsSync(join(each, 'conda-meta')))
    return [program, ...withLibraries, ...(isWhole ? [prefix] : ['lib', 'lib64'].map((name) => join(prefix, name)))]
  })
  const libraries = Object.values(userLibraries(settings))
    .flatMap((paths) => paths.split(delimiter))
    .map((path) => path.replace(/\/[^/]*%.*/, ''))
    .filter(isAbsolute)
  return [...new Set([...installations, ...libraries])]
}

/** For `labhost_kernel.r`. Nothing is installed into the user's R. */
export function bootSettings(settings: Settings): object {
  const folder = new URL('kernel/', import.meta.url)
  const sources = readdirSync(folder).map((name) => readFileSync(new URL(name, folder), 'utf8'))
  return { source: sources.join('\n'), user_libraries: userLibraries(settings) }
}

export function checkR(settings: Settings): Finding[] {
  const [program] = programsOnPath(settings)
  const message = program
    ? `R cells use ${program}, if it has IRkernel.`
    : "There is no R on PATH. The first R cell uses an environment's, or builds one from conda-forge."
  return [{ status: 'ok', subject: 'r', message }]
}
