/** One way to read a number as it was written. */
export interface Reading {
  value: number
  /** One unit of the last written digit. */
  unit: number
}

export interface WrittenNumber {
  text: string
  start: number
  end: number
  readings: Reading[]
}

const number = new RegExp(
  [
    String.raw`(?:(?<![\w.%)])(?<sign>[-−–]|(?:minus|negative) ))?`,
    String.raw`(?:(?<grouped>[1-9]\d{0,2}(?:[,\u00a0\u2009\u202f]\d{3})+(?!\d)(?:\.\d+)?)`,
    String.raw`|(?<plain>0,\d+|\d+,\d\d?(?!,?\d|\.\d)|\d+(?:\.\d+)*|\.\d+))`,
    String.raw`(?:(?:[eE]| ?[x×*·] ?10(?:\^|\*\*|(?=[-−⁻⁰¹²³⁴-⁹])))(?<exponent>[-−+⁻]?[\d⁰¹²³⁴-⁹]{1,3}))?`,
    String.raw`(?<percent>\s?(?:[%％]|per ?cent\b))?`,
  ].join(''),
  'g',
)

const letter = String.raw`[\p{Script=Latin}\p{Script=Greek}_]`
/** As in f1, top-5 and recall@10. */
const identifierBefore = new RegExp(`${letter}[-@]?$`, 'u')
/** As in 2D, 16S, 3rd and 6vxx1. */
const identifierAfter = /^(?:[A-Z]\b|(?:st|nd|rd|th)\b|[A-Za-z_]+\d)/
const boundBefore =
  /(?:[<≤≥⩽⩾]|(?<![-=])>|[<>]=|\b(?:at (?:least|most)|(?:less|fewer|more|greater) than|above|below|under|over))\s*$/i
const magnitudes: Record<string, number> = { k: 1e3, K: 1e3, thousand: 1e3, M: 1e6, million: 1e6, billion: 1e9 }
const magnitudeAfter = /^ ?([kKM]|thousand|million|billion)\b/
/** As in 45/50, which also reads as 0.9. */
const wholeAfter = /^(?: ?\/ ?| (?:out )?of )([1-9][\d,]*)/
const contextChars = 16

/** The numbers that a text states, in order. Bounds, and the digits of names and versions, state none. */
export function numbersIn(text: string): WrittenNumber[] {
  return [...text.matchAll(number)].flatMap(({ 0: written, index: start, groups = {} }) => {
    const end = start + written.length
    const before = text.slice(Math.max(0, start - contextChars), start)
    const after = text.slice(end, end + contextChars)
    const factor = magnitudes[magnitudeAfter.exec(after)?.[1] ?? '']
    const isIdentifier = identifierBefore.test(before) || (!factor && identifierAfter.test(after))
    const digits = groups.grouped?.replace(/[^\d.]/g, '') ?? groups.plain?.replace(',', '.') ?? ''
    const exponent = Number(groups.exponent?.normalize('NFKC').replace('−', '-') ?? 0)
    const value = Number(`${groups.sign ? '-' : ''}${digits}e${exponent}`)
    if (isIdentifier || boundBefore.test(before) || !Number.isFinite(value)) return []

    const unit = 10 ** (exponent - (digits.split('.')[1]?.length ?? 0))
    const whole = Number(wholeAfter.exec(after)?.[1]?.replaceAll(',', ''))
    const factors = [1, groups.percent && 0.01, factor, 1 / whole].filter((each): each is number => Boolean(each))
    return [
      { text: written, start, end, readings: factors.map((each) => ({ value: value * each, unit: unit * each })) },
    ]
  })
}
