import { existsSync, readdirSync } from 'node:fs'
import { defineRoute, HostError, type Route, type Settings } from '#sdk'
import { version } from '#sdk/version'
import { durationBounds, type Tally, type Workload } from '../../../core/dispatch/workload.ts'
import type { Lifecycle } from '../../../core/plugins/lifecycle.ts'
import type { Registry } from '../../../core/plugins/registry.ts'
import type { Approvals } from '../../../core/policy/approvals.ts'
import type { Sessions } from '../../../core/sessions/sessions.ts'
import { storeBytes } from '../../../core/store/open.ts'
import { freeBytes } from '../../../core/store/reserve.ts'
import { contentType, expose, type Family, type Sample } from './exposition.ts'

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
      const families = [...callMetrics(parts.workload), ...hostMetrics(parts), ...processMetrics()]
      return http.body(expose(families), 200, { 'content-type': contentType })
    },
  })
}

function callMetrics(workload: Workload): Family[] {
  const tallies = [...workload.tallies]
  return [
    {
      name: 'labhost_calls_total',
      type: 'counter',
      help: 'Calls that have ended, as ok or with an error code.',
      samples: tallies.flatMap(([method, { outcomes }]) =>
        Object.entries(outcomes).map(([outcome, value]) => ({ labels: { method, outcome }, value })),
      ),
    },
    {
      name: 'labhost_call_duration_seconds',
      type: 'histogram',
      help: 'How long calls took, with any wait for a person.',
      samples: tallies.flatMap(([method, tally]) => histogram(method, tally)),
    },
    gauge('labhost_calls_in_flight', 'Calls that have not ended.', workload.calls),
  ]
}

function histogram(method: string, { durations, seconds }: Tally): Sample[] {
  let count = 0
  const buckets = durationBounds.map((bound, range) => {
    count += durations[range] ?? 0
    return { suffix: '_bucket', labels: { method, le: Number.isFinite(bound) ? String(bound) : '+Inf' }, value: count }
  })
  return [
    ...buckets,
    { suffix: '_sum', labels: { method }, value: seconds },
    { suffix: '_count', labels: { method }, value: count },
  ]
}

function hostMetrics({ registry, lifecycle, sessions, approvals, settings }: MeasuredParts): Family[] {
  const plugins = registry.plugins.map((plugin) => ({
    labels: { plugin: plugin.id },
    value: Number(lifecycle.isActive(plugin)),
  }))
  return [
    gauge('labhost_build_info', 'The version that is running.', [{ labels: { version }, value: 1 }]),
    gauge('labhost_plugin_active', 'Whether a plugin is active.', plugins),
    gauge('labhost_sessions_held', 'Sessions that this process holds.', sessions.heldCount),
    gauge('labhost_approvals_pending', 'Requests that wait for a person.', approvals.pending(() => true).length),
    gauge('labhost_store_bytes', 'The size of the store, with its write-ahead log.', storeBytes(settings.dataDir)),
    gauge('labhost_disk_free_bytes', "Free space on the data folder's disk.", freeBytes(settings.dataDir)),
  ]
}

/** Under the names that dashboards expect of any Node process. */
function processMetrics(): Family[] {
  const { user, system } = process.cpuUsage()
  const { rss, heapUsed } = process.memoryUsage()
  const descriptors = existsSync('/dev/fd') ? [{ value: readdirSync('/dev/fd').length }] : []
  return [
    { ...gauge('process_cpu_seconds_total', 'Processor time, kernels apart.', (user + system) / 1e6), type: 'counter' },
    gauge('process_start_time_seconds', 'When the process started.', performance.timeOrigin / 1000),
    gauge('process_resident_memory_bytes', 'Resident memory, kernels apart.', rss),
    gauge('process_open_fds', 'Open file descriptors.', descriptors),
    gauge('nodejs_heap_size_used_bytes', 'The JavaScript heap in use.', heapUsed),
  ]
}

function gauge(name: string, help: string, value: number | Sample[]): Family {
  return { name, type: 'gauge', help, samples: typeof value === 'number' ? [{ value }] : value }
}
