import { readdirSync } from 'node:fs'
import { Counter, Gauge, Histogram, Registry as Metrics } from 'prom-client'
import { defineRoute, HostError, type Route } from '#sdk'
import { version } from '#sdk/version'
import type { Engine } from '../../core/engine.ts'
import { storeBytes } from '../../core/store/open.ts'
import { freeBytes } from '../../core/store/reserve.ts'

type Parts = Pick<Engine, 'workload' | 'registry' | 'lifecycle' | 'sessions' | 'approvals' | 'settings'>

const buckets = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600]

export function metricsRoute(parts: Parts): Route {
  const calls = countCalls(parts)
  return defineRoute({
    method: 'GET',
    path: '/metrics',
    operationId: 'metrics',
    summary: 'Counts of calls and the use of resources, for Prometheus.',
    mediaType: 'text/plain',
    async handle({ principal, http }) {
      if (principal.role !== 'administrator')
        throw new HostError('denied', "The metrics count every user's work, so they need an administrator's token.")
      const all = Metrics.merge([calls, measureNow(parts)])
      return http.body(await all.metrics(), 200, { 'content-type': all.contentType })
    },
  })
}

function countCalls({ workload }: Parts): Metrics {
  const metrics = new Metrics()
  const ended = new Counter({
    ...named(metrics, 'labhost_calls_total', 'Calls that have ended, as ok or with an error code.'),
    labelNames: ['method', 'outcome'],
  })
  const durations = new Histogram({
    ...named(metrics, 'labhost_call_duration_seconds', 'How long calls took, with any wait for a person.'),
    labelNames: ['method'],
    buckets,
  })
  workload.onCallEnd.push((method, outcome, seconds) => {
    ended.inc({ method, outcome })
    durations.observe({ method }, seconds)
  })
  return metrics
}

function measureNow({ workload, registry, lifecycle, sessions, approvals, settings }: Parts): Metrics {
  const metrics = new Metrics()
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ ...named(metrics, name, help), labelNames })
  gauge('labhost_calls_in_flight', 'Calls that have not ended.').set(workload.calls)
  gauge('labhost_build_info', 'The version that is running.', 'version').set({ version }, 1)
  const active = gauge('labhost_plugin_active', 'Whether a plugin is active.', 'plugin')
  for (const plugin of registry.plugins) active.set({ plugin: plugin.id }, Number(lifecycle.isActive(plugin)))
  gauge('labhost_sessions_held', 'Sessions that this process holds.').set(sessions.heldCount)
  gauge('labhost_approvals_pending', 'Requests that wait for a person.').set(approvals.pending(() => true).length)
  gauge('labhost_store_bytes', 'The size of the store, with its write-ahead log.').set(storeBytes(settings.dataDir))
  gauge('labhost_disk_free_bytes', "Free space on the data folder's disk.").set(freeBytes(settings.dataDir))

  // Not the library's default set, whose monitors run for as long as the process does.
  const { user, system } = process.cpuUsage()
  const { rss, heapUsed } = process.memoryUsage()
  new Counter(named(metrics, 'process_cpu_seconds_total', 'Processor time, kernels apart.')).inc((user + system) / 1e6)
  gauge('process_start_time_seconds', 'When the process started.').set(performance.timeOrigin / 1000)
  gauge('process_resident_memory_bytes', 'Resident memory, kernels apart.').set(rss)
  gauge('process_open_fds', 'Open file descriptors.').set(readdirSync('/dev/fd').length)
  gauge('nodejs_heap_size_used_bytes', 'The JavaScript heap in use.').set(heapUsed)
  return metrics
}

function named(metrics: Metrics, name: string, help: string): { name: string; help: string; registers: Metrics[] } {
  return { name, help, registers: [metrics] }
}
