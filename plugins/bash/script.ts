import { basename } from 'node:path'
import { type Command, forEachChild, parse, type SyntaxNode, type Word, type WordPart } from 'unbash'
import { clip } from '#lib/wording'
import { HostError } from '#sdk'

const maxDepth = 200
const maxNodes = 200_000
/** Variables and wrappers multiply the text that has to be looked at. */
const maxSpelledChars = 2_000_000
/** How far into a wrapper's arguments the wrapped program is looked for. */
const maxWrapperWords = 24

export const shells = /^(?:ba|da|z|k|a)?sh$/
const wrappers =
  /^(?:sudo|doas|env|command|builtin|exec|nohup|nice|ionice|time|timeout|stdbuf|setsid|xargs|busybox|srun|uv|conda|poetry)$/
const wrapperSetting = /^(?:-|\w+=|[\d.]+[smhd]?$|run$)/

/** A program and its arguments, with quotes removed. */
export interface Invocation {
  program: string
  args: string[]
  node: Command
}

/** All that some shell text would run, including what it hands to `sh -c`, `eval` and wrappers such as `sudo`. */
export class Script {
  readonly nodes: SyntaxNode[] = []
  readonly invocations: Invocation[] = []
  /** The nodes whose positions are in the text itself, and not in a script quoted within it. */
  readonly ownNodes = new Set<SyntaxNode>()
  readonly #variables = new Map<string, string>()
  /** For each node, the range of `invocations` that lies inside it. */
  readonly #ranges = new Map<SyntaxNode, [number, number]>()
  #spelledChars = 0

  constructor(text: string) {
    this.#visit(parse(text), 0, true)
  }

  within(node: SyntaxNode): Invocation[] {
    return this.invocations.slice(...(this.#ranges.get(node) ?? [0, 0]))
  }

  /** A word without its quotes. Each part is expanded alone, since a quote ends a variable's name. */
  spell({ parts, value }: Word): string {
    const pieces = parts?.flatMap((part): readonly WordPart[] => (part.type === 'DoubleQuoted' ? part.parts : [part]))
    const texts = pieces?.map((piece) => ('value' in piece ? piece.value : this.expand(piece.text)))
    return this.#counted(texts?.join('') ?? value)
  }

  /** Fills in the variables that the script itself sets. */
  expand(text: string): string {
    const fill = (whole: string, bare?: string, braced?: string): string =>
      this.#variables.get(bare ?? braced ?? '') ?? whole
    return text.length > 1000 ? text : text.replace(/\$(?:(\w+)|\{(\w+)\})/g, fill)
  }

  #counted(text: string): string {
    this.#spelledChars += text.length
    if (this.#spelledChars > maxSpelledChars) throw unparsable('it expands to too much text')
    return text
  }

  #visit(node: SyntaxNode, depth: number, isOwn: boolean): void {
    if (depth > maxDepth || this.nodes.length > maxNodes) throw unparsable('it is too large, or too deeply nested')
    const [error] = (node.type === 'Script' && node.errors) || []
    if (error) throw unparsable(clip(error.message, 200))
    const isStillOwn = isOwn && !(node.type === 'Script' && node.source !== undefined)
    const first = this.invocations.length
    this.nodes.push(node)
    if (isStillOwn) this.ownNodes.add(node)

    if (node.type === 'Assignment' && node.value.type === 'Word') {
      const value = this.spell(node.value)
      if (value.length <= 200) this.#variables.set(node.name, value)
    }
    if (node.type === 'Command' && node.name) {
      const words = [node.name, ...node.args].map((word) => (word.type === 'Word' ? this.spell(word) : word.text))
      for (const [name = '', ...args] of unwrapped(words)) {
        const invocation = { program: basename(name), args, node }
        this.invocations.push(invocation)
        for (const text of scriptsGivenTo(invocation)) this.#visit(parse(this.#counted(text)), depth + 20, false)
      }
    }
    forEachChild(node, (child) => this.#visit(child, depth + 1, isStillOwn))
    this.#ranges.set(node, [first, this.invocations.length])
  }
}

/** The words, and each command that they may wrap. A word after an option could be its value or the program. */
function unwrapped(words: string[]): string[][] {
  const found = [words]
  const program = basename(words[0] ?? '')
  let isWrapping = wrappers.test(program)
  for (const [index, word] of words.slice(1, maxWrapperWords).entries()) {
    if (program === 'find' && /^-(?:exec|ok)(?:dir)?$/.test(word)) isWrapping = true
    if (!isWrapping || wrapperSetting.test(word)) continue
    found.push(words.slice(index + 1))
    isWrapping = wrappers.test(basename(word)) || /^-(?!exec|ok)/.test(words[index] ?? '')
  }
  return found
}

/** The text that follows a shell's `-c`. */
export function inlineScript({ program, args }: Invocation): string | undefined {
  const flag = shells.test(program) ? args.findIndex((arg) => /^-[a-bd-z]*c[a-z]*$/.test(arg)) : -1
  return flag < 0 ? undefined : args.slice(flag + 1).find((arg) => !arg.startsWith('-'))
}

function scriptsGivenTo(invocation: Invocation): string[] {
  const { program, args, node } = invocation
  if (program === 'eval') return [args.join(' ')]
  if (program === 'trap') return args.filter((arg) => !arg.startsWith('-')).slice(0, 1)
  if (!shells.test(program)) return []
  const inline = inlineScript(invocation)
  if (inline !== undefined) return [inline]
  if (operandsOf(invocation).length > 0 && !args.includes('-s')) return []
  return node.redirects.flatMap((input) => {
    if (input.type === 'HereDoc') return input.body.text
    return (input.type === 'HereString' && input.target?.value) || []
  })
}

export function operandsOf({ args }: Invocation): string[] {
  return args.filter((arg) => !arg.startsWith('-'))
}

/** The file that a redirection writes to, if it is one that does. */
export function fileWrittenBy(node: SyntaxNode): string | undefined {
  if (node.type !== 'Redirect' || !node.operator.includes('>')) return undefined
  const target = node.target?.value ?? ''
  return (node.operator === '>&' && /^[\d-]+$/.test(target)) || target === '/dev/null' ? undefined : target
}

export function isSubstitution({ type }: SyntaxNode): boolean {
  return type === 'CommandExpansion' || type === 'ProcessSubstitution' || type === 'ArithmeticCommandExpansion'
}

function unparsable(reason: string): HostError {
  return new HostError('denied', `The command is refused, because it cannot be parsed as Bash: ${reason}.`)
}
