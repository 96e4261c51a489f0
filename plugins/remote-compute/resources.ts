import { z } from '#sdk'

const megabytesPer = { m: 1, g: 1024, t: 1024 ** 2 }
const secondsPer = { s: 1, m: 60, h: 3600, d: 86_400 }

/** A size with its unit, as `16G`, `16 GB` or `1.5GiB`. Null if it is not one. */
export function toMegabytes(text: string): number | null {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) *([mgt])(?:i?b)?$/.exec(text.trim().toLowerCase()) ?? []
  return Math.ceil(Number(amount) * megabytesPer[unit as keyof typeof megabytesPer]) || null
}

/** `90s`, `1h 30m`, `2 days`, or Slurm's `[D-]HH:MM:SS`. A bare `30` or `1:30` could mean two things, so it is null. */
export function toSeconds(given: string): number | null {
  const text = given.trim().toLowerCase()
  const clock = /^(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)$/.exec(text)
  const spelt = clock ? `${clock[1] ?? 0}d${clock[2]}h${clock[3]}m${clock[4]}s` : text
  const parts = [...spelt.matchAll(/(\d+(?:\.\d+)?) *(days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s) */gy)]
  if (parts.map(([part]) => part).join('') !== spelt) return null
  const each = parts.map(([, amount, unit]) => Number(amount) * secondsPer[unit?.[0] as keyof typeof secondsPer])
  return Math.ceil(each.reduce((sum, seconds) => sum + seconds, 0)) || null
}

const maxTasks = 10_000

/** The task numbers of an array: a count, which starts at 0, or ranges such as `1-20` and `1,3,10-20:2`. */
export function toTasks(array: number | string): number[] | null {
  const tasks = new Set<number>()
  for (const range of (typeof array === 'number' ? `0-${array - 1}` : array).split(',')) {
    const [, first, last = first, step = 1] = /^ *(\d{1,7})(?: *- *(\d{1,7})(?::([1-9]\d*))?)? *$/.exec(range) ?? []
    if (first === undefined || Number(last) < Number(first)) return null
    for (let task = Number(first); task <= Number(last); task += Number(step)) {
      if (tasks.add(task).size > maxTasks) return null
    }
  }
  return [...tasks].sort((a, b) => a - b)
}

const slurmName = z.string().regex(/^[\w.,:+@ -]{1,200}$/, 'expected a name that Slurm knows')
const short = z.string().max(100)

export const Resources = z
  .strictObject({
    cpus: z.int().positive(),
    memory: short.refine(toMegabytes, 'expected a size with its unit, such as "16G"'),
    gpus: z.union([z.int().min(0), z.string().regex(/^[\w.-]+:\d+$/, 'expected a count, or "a100:2"')]),
    time: short.refine(toSeconds, 'expected a time with its unit, such as "30m", "2h" or "1-12:00:00"'),
    partition: slurmName,
    account: slurmName,
    qos: slurmName,
    array: z
      .union([z.int(), z.string().max(10_000)])
      .refine(toTasks, `expected a count or ranges such as "1-20", of at most ${maxTasks} tasks`),
    parallel: z.int().positive(),
  })
  .partial()
export type Resources = z.output<typeof Resources>

/** A job that is not an array has the one task 0. */
export function tasksOf({ array = 1 }: Resources): number[] {
  return toTasks(array) ?? []
}
