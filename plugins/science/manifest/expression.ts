// Expressions are JMESPath, which has no loop and no way out. This bounds what is left: time and size.

import { compile, TreeInterpreter } from '@jmespath-community/jmespath'
import { LRUCache } from 'lru-cache'
import { isObject } from '../kit/paths.ts'
import { maxTextChars, ownFunctions, standardFunctions } from './functions.ts'

export type Node = ReturnType<typeof compile>
export type Field = Extract<Node, { type: 'Field' }>
type Value = Parameters<typeof TreeInterpreter.search>[1]

const maxSeconds = 5
/** In characters and items. One value can be put in many places, so this counts each place. */
const maxSize = 2 * maxTextChars

const parsed = new LRUCache<string, Node>({ max: 20_000, memoMethod: (source) => compile(source) })

export function parse(source: string): Node {
  return parsed.memo(source)
}

export function childrenOf(node: Node): Node[] {
  if (node.type === 'Literal') return []
  const parts = Object.values(node).flat().filter(isObject)
  return parts.map((part) => (part.type === 'KeyValuePair' ? part.value : part)) as Node[]
}

/** Why it may not be run, if it may not. */
export function objectionTo(node: Node): string | undefined {
  if (node.type === 'LetExpression' || node.type === 'Variable') return 'variables are not supported'
  // "!" binds more tightly than ".", so that would always be null.
  if (/Subexpression|Projection/.test(node.type) && 'left' in node && node.left.type === 'NotExpression')
    return 'write !(a.b) for !a.b'
  const isUnknown =
    node.type === 'Function' && !standardFunctions.has(node.name) && !Object.hasOwn(ownFunctions, node.name)
  return isUnknown ? `there is no function ${node.name}()` : undefined
}

const Interpreter = TreeInterpreter.constructor as new () => typeof TreeInterpreter

/** Evaluates all the expressions of one request or answer. `$` is the root. */
export class Evaluator extends Interpreter {
  /** If it is set, it gathers the names that led to a value. */
  filled?: Set<Node>
  readonly #root: object
  readonly #sizes = new WeakMap<object, number>()
  #spentMs = 0
  #began = 0
  #visits = 0

  constructor(root: object) {
    super()
    this.#root = root
  }

  evaluate(source: string, current: unknown = this.#root): unknown {
    this.#began = performance.now()
    try {
      return this.visit(parse(source), (current ?? null) as Value) ?? null
    } finally {
      this.#spentMs += performance.now() - this.#began
    }
  }

  override visit(node: Node, value: Value | Node): ReturnType<typeof TreeInterpreter.visit> {
    const isCostly = node.type === 'Function' || node.type === 'Comparator'
    if ((isCostly || ++this.#visits % 64 === 0) && this.#spentMs + performance.now() - this.#began > maxSeconds * 1000)
      throw new Error(`its expressions took over ${maxSeconds} s`)
    const result = this.#visit(node, value as Value)
    if (node.type !== 'Field' && node.type !== 'Root' && node.type !== 'Current' && this.sizeOf(result) > maxSize)
      throw new Error('a value grew too large')
    return result as Value
  }

  sizeOf(value: unknown): number {
    if (typeof value !== 'object' || value === null) return typeof value === 'string' ? value.length + 1 : 1
    const size =
      this.#sizes.get(value) ?? Object.values(value).reduce((sum: number, item) => sum + this.sizeOf(item), 8)
    this.#sizes.set(value, size)
    return size
  }

  #visit(node: Node, value: Value): unknown {
    // Data can pose as a reference to an expression, so it is not enough to have checked the manifest.
    const objection = objectionTo(node)
    if (objection) throw new Error(objection)
    if (node.type === 'Root') return this.#root
    if (node.type === 'Field') {
      const found = isObject(value) && Object.hasOwn(value, node.name) ? (value[node.name] ?? null) : null
      if (found !== null && found !== '') this.filled?.add(node)
      return found
    }
    const own = node.type === 'Function' && Object.hasOwn(ownFunctions, node.name) && ownFunctions[node.name]
    return own ? own(...childrenOf(node).map((child) => this.visit(child, value))) : super.visit(node, value)
  }
}

/** As JMESPath has it: nothing, false, or empty. */
export function isEmpty(value: unknown): boolean {
  return (
    value === null || value === false || value === '' || (typeof value === 'object' && Object.keys(value).length === 0)
  )
}

/** The names that have to lead to a value. Those of a fallback or a condition need not. */
export function neededFields(node: Node): Field[] {
  if (node.type === 'Field') return [node]
  if (
    ['OrExpression', 'AndExpression', 'NotExpression', 'Ternary'].includes(node.type) ||
    (node.type === 'Function' && node.name === 'not_null')
  )
    return []
  const parts = node.type === 'FilterProjection' ? [node.left, node.right] : childrenOf(node)
  return parts.flatMap(neededFields)
}

/** The names that it looks up in the value that it is given. */
export function firstNames(node: Node): string[] {
  if (node.type === 'Field') return [node.name]
  if (node.type === 'ExpressionReference') return []
  const isChain = /^(Subexpression|IndexExpression|Pipe|\w*Projection)$/.test(node.type) && 'left' in node
  return (isChain ? [node.left] : childrenOf(node)).flatMap(firstNames)
}
