import { clip } from '#lib/wording'
import { isContainer, tooLarge } from '../size.ts'
import { numbersIn, type Reading, type WrittenNumber } from './numbers.ts'
import { type Mention, type Statement, statementAt } from './statements.ts'

const window = { before: 24, after: 48 }
const relativeTolerance = 0.005
/** A number further off than this is about something else, such as a count of samples. */
const sameQuantityFactor = 3
const mostWordsInName = 8

/** Scripts with no spaces count a character as a word. */
const unspaced = String.raw`[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]`
const word = new RegExp(String.raw`${unspaced}|(?:(?!${unspaced})[\p{L}\p{N}])+`, 'gu')

interface Word {
  text: string
  start: number
  end: number
}

/** All that `metrics` holds under one name, at any depth. */
interface Metric {
  name: string
  values: number[]
  mentions: Mention[]
}

/** Where `output.summary` gives a metric another value than `output.metrics` does. */
export function metricProblems(output: unknown, longestSummary: number): string[] {
  if (!isContainer(output) || !isContainer(output.metrics)) return []
  const summary = [output.summary]
    .flat()
    .filter((part) => typeof part === 'string')
    .join('\n')
  if (summary.length > longestSummary) throw tooLarge(`has a summary of more than ${longestSummary} characters`)
  const metrics = collect(output.metrics, new Map())
  findMentions(summary, metrics)

  return [...metrics.values()].flatMap((metric) => {
    const conflict = conflictWith(metric, summary)
    return conflict ? `The summary ${conflict}, but that metric is ${clip(metric.values.join(' and '), 100)}.` : []
  })
}

/** A number that is stated as the metric must agree. One that is merely near its name may be far off. */
function conflictWith({ name, values, mentions }: Metric, summary: string): string | undefined {
  const sorted = values.toSorted((a, b) => a - b)
  const isIn = (range: (reading: Reading) => Range) => (number: WrittenNumber) =>
    number.readings.some((reading) => holdsAny(range(reading), sorted))
  const holds = ({ numbers }: Statement): boolean =>
    numbers.some(isIn(agreeing)) || holdsAny(rangeStated(numbers, summary), sorted)

  const nearby = mentions.flatMap(({ numbers }) => numbers)
  const statements = mentions.flatMap((mention) => statementAt(summary, mention) ?? [])
  const isGiven = statements.some(holds)
  const isNear = isGiven || nearby.some(isIn(agreeing))
  const isCount = values.every(Number.isInteger)
  const isExcused = { plain: false, qualified: isGiven, count: isNear || !isCount }
  const misstated = statements.find((each) => !holds(each) && !isExcused[each.kind])
  const conflicting = misstated?.numbers[0] ?? (isNear ? undefined : nearby.find(isIn(comparable)))
  return conflicting && `says ${conflicting.text} near "${clip(name, 80)}"`
}

/** As in "0.78 to 0.85". */
function rangeStated([low, high]: WrittenNumber[], summary: string): Range {
  if (!low || !high || !/^ ?(?:[–-]|to) ?$/.test(summary.slice(low.end, high.start))) return []
  return [low, high].map(({ readings }) => readings[0]?.value ?? Number.NaN)
}

function collect(group: Record<string, unknown>, metrics: Map<string, Metric>, groupName = ''): Map<string, Metric> {
  for (const [key, entry] of Object.entries(group)) {
    // As in {"auc": 0.81}, {"auc": {"value": 0.81}} and [{"name": "auc", "value": 0.81}].
    const name = isContainer(entry) && typeof entry.name === 'string' ? entry.name : key
    const given = isContainer(entry) ? (entry.value ?? entry.mean) : entry
    const value = typeof given === 'string' && given.trim() ? Number(given) : given
    const isNamed = /\p{L}/u.test(name)
    if (typeof value === 'number' && Number.isFinite(value) && isNamed) {
      // "Test accuracy" is the accuracy of the group "test", and a bare "value" is no metric's name.
      const isOwnName = !groupName || !['value', 'mean'].includes(name)
      for (const each of [...(isOwnName ? [name] : []), ...(groupName ? [`${groupName} ${name}`] : [])])
        add(metrics, each, value)
    }
    if (isContainer(entry)) collect(entry, metrics, isNamed ? name : '')
  }
  return metrics
}

function add(metrics: Map<string, Metric>, name: string, value: number): void {
  const spelling = wordsOf(name)
    .map(({ text }) => text)
    .join('')
  const metric = metrics.get(spelling) ?? { name, values: [], mentions: [] }
  metrics.set(spelling, metric)
  metric.values.push(value)
}

/**
 * Names are compared word by word, so that "F1 score" finds `f1_score`, and "auction" does not find `auc`.
 * The longest name wins: "PR AUC" is no mention of `auc` if there is a `pr_auc`.
 */
function findMentions(summary: string, metrics: Map<string, Metric>): void {
  const words = wordsOf(summary)
  const numbers = numbersIn(summary)
  let first = 0
  let takenUntil = 0
  for (const [index, { start }] of words.entries()) {
    while ((numbers[first]?.end ?? Number.POSITIVE_INFINITY) <= start - window.before) first++
    const { metric, end } = longestName(words.slice(index, index + mostWordsInName), metrics) ?? { end: 0 }
    if (!metric || end <= takenUntil) continue
    takenUntil = end
    const near: WrittenNumber[] = []
    for (let next = first, found = numbers[next]; found && found.start < end + window.after; found = numbers[++next]) {
      const isPartOfName = found.start >= start && found.end <= end
      if (!isPartOfName) near.push(found)
    }
    metric.mentions.push({ start, end, numbers: near })
  }
}

function longestName(words: Word[], metrics: Map<string, Metric>): { metric: Metric; end: number } | undefined {
  let spelling = ''
  return words
    .flatMap(({ text, end }) => {
      spelling += text
      const metric = metrics.get(spelling)
      return metric ? { metric, end } : []
    })
    .at(-1)
}

function wordsOf(text: string): Word[] {
  return [...text.matchAll(word)].map(({ 0: found, index }) => ({
    text: found.normalize('NFKC').toLowerCase(),
    start: index,
    end: index + found.length,
  }))
}

/** The least and the greatest of these numbers are its ends. */
type Range = number[]

function agreeing({ value, unit }: Reading): Range {
  // In binary, 0.82 - 0.01 is not quite 0.81.
  const slack = unit * (1 + 1e-9)
  return [value - slack, value + slack, value / (1 + relativeTolerance), value / (1 - relativeTolerance)]
}

function comparable({ value }: Reading): Range {
  return [value / sameQuantityFactor, value * sameQuantityFactor]
}

/** A binary search, since one name may hold thousands of values. */
function holdsAny(range: Range, sorted: number[]): boolean {
  const [least, greatest] = [Math.min(...range), Math.max(...range)]
  for (let low = 0, high = sorted.length; low < high; ) {
    const middle = (low + high) >> 1
    const value = sorted[middle] as number
    if (value < least) low = middle + 1
    else if (value > greatest) high = middle
    else return true
  }
  return false
}
