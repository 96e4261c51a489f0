import { anyOf, mapText } from '../json.ts'

// Each pattern matches a whole id or path, and no part of a longer name.

const anyId = /(?<![\w/.-])[a-z]+_[0-9a-f]{16}(?![\w/-]|\.\w)/g
const anyPathIn = (paths: Iterable<string>): RegExp =>
  new RegExp(String.raw`(?<![\w.~}-]|(?<!file:/)/)(?:${anyOf(paths)})(?![\w-]|\.\w)`, 'g')

/** Things that have one name in the record and another in the replay. */
export class Renaming {
  readonly #replayed = new Map<string, string>()
  readonly #recorded = new Map<string, string>()
  readonly #kind: 'ids' | 'folders'

  constructor(kind: 'ids' | 'folders') {
    this.#kind = kind
  }

  /** If several recorded names share a replayed one, it goes back to the last. */
  pair(recorded: string, replayed: string): void {
    this.#replayed.set(recorded, replayed)
    this.#recorded.set(replayed, recorded)
  }

  toReplayed<Value>(value: Value): Value {
    return this.#rename(value, this.#replayed)
  }

  toRecorded<Value>(value: Value): Value {
    return this.#rename(value, this.#recorded)
  }

  #rename<Value>(value: Value, names: Map<string, string>): Value {
    const pattern = this.#kind === 'ids' ? anyId : anyPathIn(names.keys())
    return mapText(value, (text) => text.replace(pattern, (name) => names.get(name) ?? name))
  }
}
