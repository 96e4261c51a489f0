export interface Sample {
  /** A histogram's samples are told apart by `_bucket`, `_sum` and `_count`. */
  suffix?: string
  labels?: Record<string, string>
  value: number
}

export interface Family {
  name: string
  type: 'counter' | 'gauge' | 'histogram'
  help: string
  samples: Sample[]
}

export const contentType = 'text/plain; version=0.0.4; charset=utf-8'

/** Prometheus's text format. */
export function expose(families: Family[]): string {
  const lines = families.flatMap(({ name, type, help, samples }) => [
    `# HELP ${name} ${help}`,
    `# TYPE ${name} ${type}`,
    ...samples.map(({ suffix = '', labels, value }) => `${name}${suffix}${labels ? labelSet(labels) : ''} ${value}`),
  ])
  return `${lines.join('\n')}\n`
}

function labelSet(labels: Record<string, string>): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`)
  return `{${pairs.join(',')}}`
}
