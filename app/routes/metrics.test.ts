import { expect, test } from 'vitest'
import { eventually, testHost } from '../../test/support/host.ts'
import { probePlugin } from '../../test/support/probe-plugin.ts'

const scrape = (url: string, token?: string) =>
  fetch(`${url}/metrics`, { headers: token ? { authorization: `Bearer ${token}` } : {} })

test('calls are counted by outcome and duration, and made-up names add no series', async () => {
  const { plugin, calls } = probePlugin()
  const host = await testHost({ plugins: [plugin] })
  const { url, tokens } = await host.listen(0)
  await host.call('probe.echo')
  await host.call('probe.echo')
  for (const method of ['probe.launch', 'made.up', 'made.up.too']) await host.call(method).catch(() => {})
  void host.call('probe.hang').catch(() => {})
  await eventually(() => expect(calls).toContain('hang'))

  const response = await scrape(url, tokens.agent)
  const text = await response.text()
  expect(response.headers.get('content-type')).toContain('version=0.0.4')
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'labhost_calls_total{method="probe.echo",outcome="ok"} 2',
      'labhost_calls_total{method="probe.launch",outcome="denied"} 1',
      'labhost_calls_total{method="(unknown)",outcome="unknown_method"} 2',
      'labhost_call_duration_seconds_bucket{le="+Inf",method="probe.echo"} 2',
      'labhost_call_duration_seconds_count{method="probe.echo"} 2',
      'labhost_calls_in_flight 1',
      'labhost_plugin_active{plugin="probe"} 1',
      'labhost_sessions_held 1',
    ]),
  )
  expect(text).not.toContain('made.up')
  for (const line of text.trimEnd().split(/\n+/))
    expect(line).toMatch(/^(# (HELP|TYPE) \w+ .+|\w+(\{.+\})? [\d.e+-]+)$/)
  expect((await scrape(url)).status).toBe(401)
})
