const startedMs = 2000
const quietMs = 10_000
const maxBusyShare = 0.02
const worthwhileBytes = 10e6

/** On a large machine V8 lets garbage grow to three times what is in use, and that memory is the kernels' to have. */
export function collectSooner(): void {
  const limit = async (): Promise<void> => (await import('node:v8')).setFlagsFromString('--heap-growing-percent=50')
  // A changed flag voids the code that Node has compiled for its own modules, which would slow the start.
  setTimeout(limit, startedMs).unref()
}

/** V8 keeps what a busy spell took for as long as nothing happens. This asks for it back, once after each. */
export function releaseMemoryWhenIdle(): void {
  let lastLook = performance.eventLoopUtilization()
  let settledBytes = 0
  setInterval(async () => {
    const isIdle = performance.eventLoopUtilization(lastLook).utilization < maxBusyShare
    lastLook = performance.eventLoopUtilization()
    if (!isIdle || process.memoryUsage().heapTotal < settledBytes + worthwhileBytes) return
    // The inspector's is the one documented collection that also shrinks the heap. It opens no port.
    const inspector = new (await import('node:inspector/promises')).Session()
    inspector.connect()
    await inspector.post('HeapProfiler.collectGarbage')
    inspector.disconnect()
    settledBytes = process.memoryUsage().heapTotal
  }, quietMs).unref()
}
