import type { VNode } from 'preact'

const tones = {
  good: ['ok', 'done', 'succeeded', 'completed', 'approved', 'allow', 'allowed', 'active', 'live', 'on'],
  busy: ['running', 'in_progress', 'submitting', 'started'],
  warn: ['awaiting_approval', 'ask', 'degraded', 'unreachable', 'interrupted', 'timeout', 'timed_out', 'cancelled'],
  bad: ['error', 'failed', 'lost', 'kernel_restarted', 'deny', 'denied', 'drift', 'rejected'],
}

function toneOf(status: string): string {
  return Object.entries(tones).find(([, statuses]) => statuses.includes(status))?.[0] ?? 'plain'
}

export function Status({ status, label = status }: { status: string; label?: string }): VNode {
  return <span class={`status ${toneOf(status)}`}>{label.replaceAll('_', ' ')}</span>
}

/** A status where there is no room for the word. Each tone has its own shape, for those who cannot tell colours. */
export function Mark({ status, label = status.replaceAll('_', ' ') }: { status: string; label?: string }): VNode {
  return <span class={`mark ${toneOf(status)}`} role="img" aria-label={label} title={label} />
}
