// Tells a number that a text gives as a metric's value from one that merely stands near its name.
import type { WrittenNumber } from './numbers.ts'

/** A metric's name in a text, and the numbers within reach of it, in order. */
export interface Mention {
  start: number
  end: number
  numbers: WrittenNumber[]
}

export interface Statement {
  /** One of these is the value. There are several in "precision and recall were 0.9 and 0.2". */
  numbers: WrittenNumber[]
  /**
   * A `qualified` one may be about a part of the data, as in "the AUC in women was 0.7".
   * A `count` may be of other things than the metric's, as in "of 20,000 genes, 120 were significant".
   */
  kind: 'plain' | 'qualified' | 'count'
}

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`

const suffix = `(?:[ -]${anyOf('scores? values? coefficient statistic rate estimate roc')})?(?: ?\\([^()]*\\))?`
const scope = `(?: ${anyOf('on for in of across over at with after among')}(?: [\\w'/-]+){1,5}?)?`
const verb = anyOf(`is was are were equals equall?ed reach(?:ed|es) hit came_(?:out_)?(?:to|at) stands_at stood_at
  averaged (?:was_|is_)?(?:estimated|measured|found)_(?:at|as|to_be) \\w+(?:ed|ose|ell|rew)(?:_from_\\S+)?_to`)
const hedge = `(?: ?${anyOf('about approx\\.? approximately around roughly nearly just only now still exactly ~')})*`
const symbol = '(?:[:：=≈~|—–-]{1,2}|[-=]>|→|[为為是は]|达到|等于)'

/** From a name to its value. */
const statedLink = new RegExp(`^${suffix}(?<scope>${scope})(?: ${verb}(?::| \\w+ \\()?| ?${symbol})${hedge}\\s*$`, 'i')
/** The same, but the number may count something else, as in "the AUC of 3 models". */
const looseLink = new RegExp(`^${suffix}(?: of|,| ?\\()?${hedge} ?$`, 'i')
const countedNoun = new RegExp(
  `^[ -](?!${anyOf('and or but on for in at with across over after vs versus')}\\b)[a-z]`,
  'i',
)
const interval = /^ ?(?:CI|confidence|credible)\b/i
/** Each item may have a few words of its own, as in "0.55 before tuning and 0.81 after". */
const listLink = /^(?: \([^()]*\)|(?: [a-z]+){1,3})?(?:,|,? and|,? or| ?[/–-]|(?:, \w+)? to| vs\.?| versus) ?$/i

const plainLead = new RegExp(`(?:^|[.,;:(|\\n]|\\b${anyOf('the an? our its their and with final overall')}) ?$`, 'i')
const trailingScope = /^ (?:on|for|in|at|with|by|among|after|before|without|would|is|means)(?: [\w'/-]+){1,3}/i
/** Words that make it another quantity of the same name. */
const contrast = anyOf(`baselines? chance random previous(?:ly)? prior earlier published original initial null shuffled
  permuted controls? expected target threshold cutoff train training adjusted corrected min max minimum maximum worst
  sd std deviation variance change difference gain increase decrease drop improvement delta`)
const contrastLead = new RegExp(`(?:\\b${contrast}(?:'s| model'?s?| set| of| in)?(?: the)?[ -]|Δ ?)$`, 'i')
const contrastScope = new RegExp(`\\b${contrast}\\b`, 'i')
/** In "log2FC in treated versus control", the control is a part of the metric. */
const comparison = / (?:vs|versus|against|over|relative|compared)\b.*/i
const contrastNoun = new RegExp(`^ ${contrast}\\b`, 'i')
/** As in "the top 2,000 genes". */
const selectionBefore = /\b(?:top|first|last) $/i
const contextChars = 40

export function statementAt(text: string, mention: Mention): Statement | undefined {
  const lead = plain(text, mention.start - contextChars, mention.start)
  if (contrastLead.test(lead)) return undefined
  const before = numberBefore(text, mention)
  const after = statementAfter(text, mention)
  if (!after) return before && { numbers: [before], kind: isWhole(before) ? 'count' : 'qualified' }

  const { listed, scope, isLoose } = after
  if (contrastScope.test(scope.replace(comparison, ''))) return undefined
  // In "0.9 precision 0.2 recall", either could be the value.
  return {
    numbers: before && isLoose ? [before, ...listed] : listed,
    kind: scope === '' && plainLead.test(lead) ? 'plain' : 'qualified',
  }
}

function numberBefore(text: string, { start, end, numbers }: Mention): WrittenNumber | undefined {
  const number = numbers.findLast((each) => each.end <= start)
  if (!number || !/^ (?:(?:is|was) the )?$/.test(plain(text, number.end, start))) return undefined
  const isSelection = selectionBefore.test(plain(text, number.start - contextChars, number.start))
  return isSelection || contrastNoun.test(plain(text, end, end + contextChars)) ? undefined : number
}

function statementAfter(
  text: string,
  { end, numbers }: Mention,
): { listed: WrittenNumber[]; scope: string; isLoose: boolean } | undefined {
  const following = numbers.filter(({ start }) => start >= end)
  for (const [index, number] of following.entries()) {
    const link = plain(text, end, number.start)
    const rest = plain(text, number.end, number.end + contextChars)
    const stated = statedLink.exec(link)
    // After a comma, a number more often begins the next item of a list.
    const isNextItem = link.includes(',') && !rest.startsWith(',')
    const countsOther = isWhole(number) && countedNoun.test(rest)
    const isLoose = !stated && looseLink.test(link) && !isNextItem && !countsOther
    if (interval.test(rest) || !(stated || isLoose)) continue
    const scope = `${stated?.groups?.scope ?? ''}${trailingScope.exec(rest)?.[0] ?? ''}`
    return { listed: listFrom(text, following.slice(index)), scope, isLoose }
  }
  return undefined
}

/** The first number, and those that a list or a range joins to it. */
function listFrom(text: string, numbers: WrittenNumber[]): WrittenNumber[] {
  const isApart = (number: WrittenNumber, index: number): boolean =>
    index > 0 && !listLink.test(plain(text, numbers[index - 1]?.end ?? 0, number.start))
  const end = numbers.findIndex(isApart)
  return end < 0 ? numbers : numbers.slice(0, end)
}

function isWhole({ text }: WrittenNumber): boolean {
  return /^[\d,]+$/.test(text)
}

/** A part of the text, without Markdown's emphasis or runs of spaces. */
function plain(text: string, start: number, end: number): string {
  return text
    .slice(Math.max(0, start), end)
    .replace(/[*`"“”]/g, '')
    .replace(/[^\S\n]+/g, ' ')
}
