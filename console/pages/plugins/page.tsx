import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { PluginListing } from '../../api/types.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { WhenLoaded } from '../../ui/feedback.tsx'
import { Table } from '../../ui/layout.tsx'
import { Status } from '../../ui/status.tsx'

export function PluginsPage(): VNode {
  const listing = useLoad([], host.plugins, { everyMs: 5000 })
  return (
    <div class="page">
      <h1>Plugins</h1>
      <WhenLoaded loaded={listing}>{(value) => <Plugins {...value} />}</WhenLoaded>
      <p class="small muted">
        A plugin becomes active at its first call. This is how they stand in the process that serves the console.
      </p>
    </div>
  )
}

function Plugins({ plugins, flags: flagsOn }: PluginListing): VNode {
  return (
    <Table columns={['Plugin', 'State', 'Summary', 'Methods', 'Flags']}>
      {plugins.map(({ id, active, summary, methods, flags }) => (
        <tr key={id}>
          <td class="mono">{id}</td>
          <td>
            <Status status={active ? 'active' : 'idle'} />
          </td>
          <td class="fills" title={summary}>
            {summary}
          </td>
          <td class="muted" title={methods.join('\n')}>
            {methods.length}
          </td>
          <td>
            {flags.map((flag) => (
              <span key={flag} class="tag">
                {flag}: {flagsOn.includes(flag) ? 'on' : 'off'}
              </span>
            ))}
          </td>
        </tr>
      ))}
    </Table>
  )
}
