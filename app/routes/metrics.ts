import { existsSync, readdirSync } from 'node:fs'
import { defineRoute, HostError, type Route, type Settings } from '#sdk'
import { version } from '#sdk/version'
import { durationBounds, type Tally, type Workload } from '../../core/dispatch/workload.ts'
import type { Lifecycle } from '../../core/plugins/lifecycle.ts'
import type { Registry } from '../../core/plugins/registry.ts'
import type { Approvals } from '../../core/policy/approvals.ts'
import type { Sessions } from '../../core/sessions/sessions.ts'
import { storeBytes } from '../../core/store/open.ts'
import { freeBytes } from '../../core/store/reserve.ts'

export interface MeasuredParts {
  workload: Workload
  registry: Registry
  lifecycle: Lifecycle
  sessions: Sessions
  approvals: Approvals
  settings: Settings
}

export function metricsRoute(parts: MeasuredParts): Route {
  return defineRoute({
    method: 'GET',
    path: '/metrics',
    operationId: 'metrics',
    summary: 'Counts of calls and the use of resources, for Prometheus.',
    mediaType: 'text/plain',
    handle({ principal, http }) {
      if (principal.role !== 'administrator')
        throw new HostError('denied', "The metrics count every user's work, so they need an administrator's token.")
      const lines = [...callMetrics(parts.workload), ...hostMetrics(parts), ...processMetrics()]
      return http.body(`${lines.join('\n')}\n`, 200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' })
    },
  })
}

function callMetrics({ tallies, calls }: Workload): string[] {
  const outcomes = [...tallies].flatMap(([method, { outcomes }]) =>
    Object.entries(outcomes).map(([outcome, count]) => sample({ method, outcome }, count)),
  )
  const durations = [...tallies].flatMap(([method, tally]) => histogram(method, tally))
  return [
    metric('counter', 'labhost_calls_total', 'Calls that have ended, as ok or with an error code.', outcomes),
    metric('histogram', 'labhost_call_duration_seconds', 'How long calls took, with any wait for a person.', durations),
    gauge('labhost_calls_in_flight', 'Calls that have not ended.', calls),
  ]
}

function histogram(method: string, { durations, seconds }: Tally): string[] {
  let count = 0
  const buckets = durationBounds.map((bound, range) => {
    count += durations[range] ?? 0
    return `_bucket${sample({ method, le: Number.isFinite(bound) ? String(bound) : '+Inf' }, count)}`
  })
  return [...buckets, `_sum${sample({ method }, seconds)}`, `_count${sample({ method }, count)}`]
}

function hostMetrics({ registry, lifecycle, sessions, approvals, settings }: MeasuredParts): string[] {
  const plugins = registry.plugins.map((plugin) => sample({ plugin: plugin.id }, Number(lifecycle.isActive(plugin))))
  return [
    gauge('labhost_build_info', 'The version that is running.', [sample({ version }, 1)]),
    gauge('labhost_plugin_active', 'Whether a plugin is active.', plugins),
    gauge('labhost_sessions_held', 'Sessions that this process holds.', sessions.heldCount),
    gauge('labhost_approvals_pending', 'Requests that wait for a person.', approvals.pending(() => true).length),
    gauge('labhost_store_bytes', 'The size of the store, with its write-ahead log.', storeBytes(settings.dataDir)),
    gauge('labhost_disk_free_bytes', "Free space on the data folder's disk.", freeBytes(settings.dataDir)),
  ]
}

/** Under the names that dashboards expect of any Node process. */
function processMetrics(): string[] {
  const { user, system } = process.cpuUsage()
  const { rss, heapUsed } = process.memoryUsage()
  return [
    metric('counter', 'process_cpu_seconds_total', 'Processor time, kernels apart.', (user + system) / 1e6),
    gauge('process_start_time_seconds', 'When the process started.', performance.timeOrigin / 1000),
    gauge('process_resident_memory_bytes', 'Resident memory, kernels apart.', rss),
    gauge('process_open_fds', 'Open file descriptors.', existsSync('/dev/fd') ? readdirSync('/dev/fd').length : []),
    gauge('nodejs_heap_size_used_bytes', 'The JavaScript heap in use.', heapUsed),
  ]
}

function gauge(name: string, help: string, samples: number | string[]): string {
  return metric('gauge', name, help, samples)
}

/** Prometheus's text format. A sample is what follows the metric's name on its line. */
function metric(type: string, name: string, help: string, samples: number | string[]): string {
  const lines = typeof samples === 'number' ? [`${name} ${samples}`] : samples.map((rest) => name + rest)
  return [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...lines].join('\n')
}

export function sample(labels: Record<string, string>, value: number): string {
  const escaped = (text: string): string => text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')
  const pairs = Object.entries(labels).map(([name, text]) => `${name}="${escaped(text)}"`)
  return `{${pairs.join(',')}} ${value}`
}
