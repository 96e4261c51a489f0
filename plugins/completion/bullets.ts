import { clip } from '#lib/wording'

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/))

const spelledUnlikeBase = words(`
  became began bought bound broke brought built came caught chose dealt did drew drove dug felt flew forgave forgot
  fought found froze gave got grew heard held hid hung kept knew laid led left lent lit lost made meant met paid ran
  rode rose said sat saw sent shook shown slept slid sold sought spent spun stood struck stuck swept taught thought
  threw told took tore understood withdrew withheld woke won wore wound wrote`)
/** These take no prefix, which would let in "output" and "upset". */
const spelledLikeBase = words('cast cut fit hit let put quit read reread reset set shut split spread unset')
const lookAlikes = words('present resent relent')

const prefix = /^(?:re|over|un|mis|out|up|pre)-?/
/** Passes over a list's marker and Markdown's emphasis. */
const firstWord = /^(?:\d+[.)]\s)?[^\p{L}\p{N}]*([\p{L}\p{N}]+(?:['’-][\p{L}\p{N}]+)*)/u
const cjk = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u

/** A bullet reports what was done, so that a plan cannot pass for a result. */
export function tenseProblems(bullets: readonly string[]): string[] {
  return bullets
    .filter((bullet) => !cjk.test(bullet) && !isPast(firstWord.exec(bullet)?.[1]?.toLowerCase() ?? ''))
    .map((bullet) => `The bullet "${clip(bullet, 80)}" must start with a verb in the past tense, such as "Computed".`)
}

function isPast(word: string): boolean {
  if (word.endsWith('ed') || spelledUnlikeBase.has(word) || spelledLikeBase.has(word)) return true
  return !lookAlikes.has(word) && spelledUnlikeBase.has(word.replace(prefix, ''))
}
