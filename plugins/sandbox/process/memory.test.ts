import { totalmem } from 'node:os'
import { expect, test } from 'vitest'
import { availableMemory } from './memory.ts'

const atHand = (files: Record<string, string>) => availableMemory((path) => files[path] ?? '')

test("the memory at hand is the least that any cgroup above allows, or the machine's", () => {
  const slurm = {
    '/proc/self/cgroup': '0::/slurm/job_7/step_0\n',
    '/sys/fs/cgroup/slurm/job_7/step_0/memory.max': 'max\n',
    '/sys/fs/cgroup/slurm/job_7/memory.max': '1000000\n',
    '/sys/fs/cgroup/slurm/memory.max': '2000000\n',
  }
  const container = {
    '/proc/self/cgroup': '5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n',
    '/sys/fs/cgroup/memory/memory.limit_in_bytes': '3000000\n',
  }
  const unlimited = { ...container, '/sys/fs/cgroup/memory/memory.limit_in_bytes': '9223372036854771712\n' }
  expect([slurm, container, unlimited, {}].map(atHand)).toEqual([1e6, 3e6, totalmem(), totalmem()])
})
