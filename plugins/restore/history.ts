import { generationOf, type Step } from 'labhost/plugins/provenance/contract'
import { getOrSet } from '#lib/maps'

/** A frame's steps, by the variables that they bound, changed or deleted. */
export class History {
  readonly #steps: Map<number, Step>
  readonly #byName = new Map<string, Step[]>()
  /** By the step that began each loop. */
  readonly #turns = new Map<number, Step[]>()

  /** @param steps Oldest first. */
  constructor(steps: Step[]) {
    this.#steps = new Map(steps.map((step) => [step.id, step]))
    for (const step of steps) {
      for (const name of [...step.binds, ...step.changes, ...step.deletes])
        getOrSet(this.#byName, name, () => []).push(step)
      if (step.part_of) getOrSet(this.#turns, step.part_of, () => []).push(step)
    }
  }

  names(): string[] {
    return [...this.#byName.keys()]
  }

  /** The last step before this one that did anything to the variable, in any kernel. */
  lastOf(name: string, before: number): Step | undefined {
    const steps = this.#byName.get(name) ?? []
    let [low, high] = [0, steps.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if ((steps[middle] as Step).id < before) low = middle + 1
      else high = middle
    }
    return steps[low - 1]
  }

  /** The steps that gave the variable its value, newest first, back to the one that bound it. */
  *behind(name: string, before: number): Generator<Step> {
    for (let step = this.lastOf(name, before); step; step = this.lastOf(name, step.id)) {
      if (generationOf(step.id) !== generationOf(before - 1) || step.deletes.includes(name)) return
      yield step
      if (step.binds.includes(name)) return
    }
  }

  /** A step, or all those of its loop, which can only be run whole. The first has the code. */
  statementOf(id: number): Step[] {
    const step = this.#steps.get(id)
    const first = step?.part_of ? this.#steps.get(step.part_of) : step
    return first ? [first, ...(this.#turns.get(first.id) ?? [])] : []
  }
}
