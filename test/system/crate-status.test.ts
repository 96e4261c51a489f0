import { expect, test } from 'vitest'
import { unzip } from '../support/crates.ts'
import { sharedHost } from '../support/host.ts'

const host = sharedHost()

async function exportedRun() {
  const entries = await unzip((await host.call('session_export', { format: 'crate' })).path)
  return JSON.parse(entries['ro-crate-metadata.json'])['@graph'].find((entity) => entity['@id'] === '#run')
}

test("a crate's run is completed only if every cell succeeded, and else says what failed", async () => {
  await host.run('1')
  const completed = await exportedRun()
  expect(completed.actionStatus).toBe('http://schema.org/CompletedActionStatus')
  expect(completed).not.toHaveProperty('error')

  await host.run('1 / 0')
  await host.run('import time; time.sleep(60)', { timeout: 0.5 })
  await host.run('2')
  expect(await exportedRun()).toMatchObject({
    actionStatus: 'http://schema.org/FailedActionStatus',
    error: expect.stringMatching(
      /^Cell 2 ended as "error"\. ZeroDivisionError: division by zero\nCell 3 ended as "timeout"/,
    ),
  })
})
