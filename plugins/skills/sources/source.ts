import { hash } from 'node:crypto'
import { HostError } from '#sdk'
import type { Origin } from '../methods.ts'
import type { Limits } from '../options.ts'

export interface SkillFile {
  bytes: Buffer
  executable: boolean
}

/** By path within the skill. */
export type Files = ReadonlyMap<string, SkillFile>

export interface Contents {
  files: Files
  /** A sentence for each thing in the folder that is no part of the skill, such as a link. */
  omitted: string[]
}

/** The skills of one origin. A failure is a `HostError`. */
export interface SkillSource {
  readonly origin: Origin
  /** Whose they are: a session, a project, a workspace or a user. Versions are filed under it. */
  readonly owner: string
  names(): string[]
  read(name: string, path: string): Buffer | undefined
  contents(name: string): Contents
}

/** Equal for equal files. */
export function digestOf(files: Files): string {
  const lines = [...files].map(([path, { bytes, executable }]) => `${hash('sha256', bytes)} ${executable} ${path}`)
  return hash('sha256', lines.sort().join('\n'))
}

export function requireFileFits(path: string, size: number, { fileBytes }: Limits): void {
  if (size > fileBytes) throw tooLarge(`"${path}" has ${size} bytes, and a file may have ${fileBytes}`, 'fileBytes')
}

export function requireSkillFits(files: Files, limits: Limits): void {
  if (files.size > limits.files) throw tooLarge(`A skill may have ${limits.files} files`, 'files')
  const size = [...files.values()].reduce((sum, { bytes }) => sum + bytes.length, 0)
  if (size > limits.skillBytes) throw tooLarge(`A skill may have ${limits.skillBytes} bytes in all`, 'skillBytes')
}

export function tooLarge(rule: string, limit: keyof Limits): HostError {
  return new HostError('too_large', `${rule}. Keep within that, or raise options.skills.${limit}.`)
}
