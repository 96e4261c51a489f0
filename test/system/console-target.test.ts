import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import remoteCompute from 'labhost/plugins/remote-compute'
import { expect, test } from 'vitest'
import { consoleOpener, sharedBrowser } from '../support/browser.ts'
import { sharedCluster } from '../support/cluster.ts'
import { olderPython } from '../support/ipykernel.ts'

const cluster = sharedCluster()
const openConsole = consoleOpener(sharedBrowser())

test('a session is opened on a cluster, runs its cells in a job, and frees its allocation', async () => {
  const { page, click, see, run } = await openConsole({
    plugins: [files, data, remoteCompute],
    options: { 'remote-compute': cluster.options() },
    env: { LABHOST_KERNEL_PYTHON: olderPython() },
    rules: [{ method: 'kernel.allocate', decision: 'allow' }],
  })
  page.setDefaultTimeout(120_000)
  await page.getByLabel('Resources').fill('cpus=1, time=1h')
  await click('button', 'New session')
  await see('Resources need a target')
  await page.getByLabel('Target', { exact: true }).fill('cluster')
  await click('button', 'New session')
  await see(/^on cluster/)

  await run('import os; print("job", os.environ["SLURM_JOB_ID"])')
  await see(/job \d+/)
  await see(`job ${cluster.jobs()[0]}`)
  expect(cluster.slurm.run('squeue', '--noheader', '--format=%l').trim()).toBe('1:00:00')

  page.once('dialog', (dialog) => dialog.accept())
  await click('button', 'Free its allocation')
  await see('its allocation was released')
  await cluster.untilNothingRuns()
})
