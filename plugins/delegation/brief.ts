import type { ModelChoice } from 'labhost/plugins/llm/contract'
import { clip, didYouMean } from '#lib/wording'
import { type Allowlist, type FrameRequest, HostError, narrowAllowlist } from '#sdk'
import type { Details, Item } from './methods.ts'
import type { Options, Specialist } from './options.ts'

/** All that one agent is given. */
export interface Brief {
  request: string
  /** The request with its persona and its context, as the model first reads it. */
  opening: string
  outputSchema: unknown
  maxSteps: number
  choice: ModelChoice
  frame: FrameRequest
}

/**
 * Merges an item, its call, and the specialists that they name. For a default the nearest wins.
 * A ceiling holds whichever of them sets it, so no shape of request can lift one.
 */
export function briefOf(item: Item, call: Details, options: Options): Brief {
  const { request, ...own }: Details & { request: string } = typeof item === 'string' ? { request: item } : item
  const names = [...new Set([own.name, call.name])].filter((name) => typeof name === 'string')
  const specialists = names.map((name) => findSpecialist(name, options))
  const layers: Details[] = [own, call, ...specialists]

  const nearest = <Key extends keyof Details>(key: Key): NonNullable<Details[Key]> | undefined =>
    layers.map((layer) => layer[key]).find((value) => value !== null && value !== undefined) ?? undefined
  const narrowest = (key: 'skill_names' | 'connectors'): Allowlist =>
    layers.reduce<Allowlist>((allowed, layer) => narrowAllowlist(allowed, layer[key]), null)

  const [task, context] = [nearest('task'), nearest('context_summary')]
  const paragraphs = [
    ...specialists.map(({ persona }) => persona).reverse(),
    request,
    task && `This is part of a larger task: ${task}`,
    context && `What is known so far:\n${context}`,
  ]
  return {
    request,
    opening: paragraphs.filter(Boolean).join('\n\n'),
    outputSchema: nearest('output_schema'),
    maxSteps: checkSteps(nearest('max_steps'), options),
    choice: { model: nearest('model'), provider: nearest('provider') },
    frame: {
      name: names[0],
      capabilities: nearest('capabilities'),
      permissions: nearest('permissions'),
      unrestricted: layers.every(({ unrestricted }) => unrestricted !== false),
      allowlists: { skills: narrowest('skill_names'), connectors: narrowest('connectors') },
    },
  }
}

export function enabledSpecialists({ specialists }: Options): [string, Specialist][] {
  return Object.entries(specialists).filter(([, { enabled }]) => enabled)
}

/** A name that is not known is an error, since a misspelt one would give a child none of the restrictions. */
function findSpecialist(name: string, options: Options): Specialist {
  const specialist = Object.hasOwn(options.specialists, name) ? options.specialists[name] : undefined
  if (specialist?.enabled) return specialist
  if (specialist) {
    throw new HostError(
      'denied',
      `The specialist "${name}" is disabled. An operator can enable it in options.delegation.specialists.`,
    )
  }
  const known = enabledSpecialists(options).map(([each]) => each)
  throw new HostError(
    'not_found',
    `There is no specialist "${clip(name, 100)}".${didYouMean(name, known)} Choose one from list_specialists, or leave "name" out.`,
  )
}

function checkSteps(asked: number | undefined, { defaultSteps, maxSteps }: Options): number {
  if (asked === undefined) return Math.min(defaultSteps, maxSteps)
  if (asked <= maxSteps) return asked
  throw new HostError('too_large', `max_steps may be at most ${maxSteps} (options.delegation.maxSteps).`)
}
