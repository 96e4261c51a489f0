// HTML, JATS and MathML as plain text that means the same: 10<sup>6</sup> is 10^6, and never 106.
import { type XmlDocument, XmlElement, XmlText } from '@rgrove/parse-xml'

/** A stretch of text: on the line, raised or lowered. */
interface Run {
  text: string
  mark?: '^' | '_'
}

/** An element that has been read, or text, which has no name. */
interface Child {
  name?: string
  runs: Run[]
}

const blocks = 'p|br|div|h[1-6]|ul|ol|li|sec|title|list-item|mspace|mtd'
const styles = 'i|b|u|em|strong|italic|bold|underline|sc|scp|small|tt|span|font|sub|sup|inf|subscript|superscript'
const mathTokens = 'mi|mn|mo|ms|mtext'
const mathLayouts =
  'math|semantics|annotation|none|m(?:row|style|su[bp]|subsup|under|over|underover|frac|sqrt|root|fenced)'
const mathTables = 'm(?:table|tr|multiscripts|prescripts|phantom)'
const known = String.raw`(?:mml|jats):[\w-]+|${[blocks, styles, mathTokens, mathLayouts, mathTables].join('|')}`
/** Some publishers escape their tags once too often. */
const tag = new RegExp(String.raw`(?:<|&lt;)(/?)(${known})(\s+[\w:-]+=[^<>]{0,300}?)?\s?(/?)(?:>|&gt;)`, 'gi')
const block = new RegExp(`^(?:${blocks})$`)
const deepest = 100

/** The text of an XML element, with the markup inside it. */
export function textOfXml(parent: XmlDocument | XmlElement): string {
  return tidy(childrenOf(parent, 0).flatMap(({ runs }) => runs))
}

function childrenOf(parent: XmlDocument | XmlElement, depth: number): Child[] {
  return parent.children.flatMap((node): Child[] => {
    if (node instanceof XmlElement && depth < deepest)
      return [element(node.name, childrenOf(node, depth + 1), node.attributes)]
    return node instanceof XmlText || node instanceof XmlElement ? [plain(node.text)] : []
  })
}

/** For text that may hold tags. What only looks like one, as in `x<b` or the mean `<p>`, stays as it is. */
export function withoutTags(text: string): string {
  const open = [{ name: '', written: '', children: [] as Child[] }]
  const add = (child: Child): void => void open.at(-1)?.children.push(child)
  function close(isPaired: boolean): void {
    const { name = '', written = '', children = [] } = open.pop() ?? {}
    if (isPaired || name.includes(':')) add(element(name, children, attributesIn(written)))
    else for (const child of [plain(written), ...children]) add(child)
  }

  let read = 0
  for (const { 0: written, 1: isEnd, 2: spelling = '', 4: isEmpty, index } of text.matchAll(tag)) {
    add(plain(text.slice(read, index)))
    read = index + written.length
    const name = spelling.toLowerCase()
    const start = open.findLastIndex((each) => each.name === name)
    if (isEmpty || name === 'br') add(element(name, [], {}))
    else if (!isEnd && open.length < deepest) open.push({ name, written, children: [] })
    else if (isEnd && start > 0) while (open.length > start) close(open.length === start + 1)
    else if (!name.includes(':')) add(plain(written))
  }
  if (read === 0) return text
  add(plain(text.slice(read)))
  while (open.length > 1) close(false)
  const runs = open.flatMap(({ children }) => children.flatMap((child) => child.runs))
  return join(runs).replace(/ {2,}/g, ' ').trim()
}

function attributesIn(written: string): Record<string, string> {
  return Object.fromEntries([...written.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]))
}

function plain(text: string): Child {
  return { runs: [{ text }] }
}

function element(qualified: string, children: Child[], attributes: Record<string, string>): Child {
  const name = qualified.slice(qualified.indexOf(':') + 1).toLowerCase()
  return { name, runs: mathRuns(name, children, attributes) ?? proseRuns(name, children) }
}

function proseRuns(name: string, children: Child[]): Run[] {
  const runs = children.flatMap((child) => child.runs)
  if (name === 'sup' || name === 'superscript') return script('^', runs)
  if (name === 'sub' || name === 'subscript' || name === 'inf') return script('_', runs)
  return block.test(name) ? [{ text: ' ' }, ...runs, { text: ' ' }] : runs
}

/** MathML gives its operands by position, and the space between them means nothing. */
function mathRuns(
  name: string,
  children: Child[],
  { open = '(', close = ')' }: Record<string, string>,
): Run[] | undefined {
  const elements = children.filter((child) => child.name)
  const operands = elements.map(({ runs }) => runs)
  const [first = [], second = [], third = []] = operands
  switch (name) {
    case 'msup':
    case 'mover':
      return [...first, ...script('^', second)]
    case 'msub':
    case 'munder':
    case 'msubsup':
    case 'munderover':
      return [...first, ...script('_', second), ...script('^', third)]
    case 'mmultiscripts': {
      const divide = elements.findIndex((child) => child.name === 'mprescripts')
      const [after, before] =
        divide < 0 ? [operands.slice(1), []] : [operands.slice(1, divide), operands.slice(divide + 1)]
      const scripts = (pairs: Run[][]): Run[] => pairs.flatMap((runs, index) => script(index % 2 ? '^' : '_', runs))
      return [...scripts(before), ...first, ...scripts(after)]
    }
    case 'mfrac':
      return [{ text: `(${grouped(first)}/${grouped(second)})` }]
    case 'msqrt':
      return [{ text: `sqrt(${tidy(operands.flat())})` }]
    case 'mroot':
      return [{ text: grouped(first) }, { text: `1/${grouped(second)}`, mark: '^' }]
    case 'mfenced':
      return [{ text: open + operands.map(tidy).join(', ') + close }]
    case 'mtable':
      return [{ text: operands.map(tidy).join('; ') }]
    case 'mtr':
      return [{ text: operands.map(tidy).join(', ') }]
    // The others say the same again, as in TeX.
    case 'semantics':
      return first
    case 'mphantom':
      return []
    case 'math':
    case 'mrow':
    case 'mstyle':
      return children.filter((child) => child.name || tidy(child.runs)).flatMap(({ runs }) => runs)
    default:
      return undefined
  }
}

function grouped(runs: Run[]): string {
  const text = tidy(runs)
  return /^(?:[\d.]+|\p{L}+)$/u.test(text) ? text : `(${text})`
}

function script(mark: Run['mark'], runs: Run[]): Run[] {
  const spaced = join(runs)
  const text = spaced.trim()
  // These look raised by themselves.
  if (/^[®™©°′″'†‡]*$/.test(text)) return [{ text: spaced }]
  return [{ text, mark }, { text: spaced.endsWith(text) ? '' : ' ' }]
}

/** Braces show where a raised or lowered run ends, wherever that could be doubted. */
function join(given: Run[]): string {
  const runs: Run[] = []
  for (const { text, mark } of given) {
    const last = runs.at(-1)
    if (last && last.mark === mark) last.text += text
    else if (text) runs.push({ text, mark })
  }
  const written = runs.map(({ text, mark }, index) => {
    if (!mark) return text
    const next = runs[index + 1]
    const runsOn = next && !next.mark && (/\p{L}$/u.test(text) ? /^[\p{L}\d]/u : /^\.?\d/).test(next.text)
    const isSimple = /^[+−–-]?(?:\d+(?:\.\d+)?|\p{L}+|\*)?[+−–-]?$/u.test(text)
    return isSimple && !runsOn ? mark + text : `${mark}{${text}}`
  })
  return written.join('')
}

function tidy(runs: Run[]): string {
  return join(runs).replace(/\s+/g, ' ').trim()
}
