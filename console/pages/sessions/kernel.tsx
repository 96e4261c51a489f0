import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Result, SessionSummary } from '../../api/types.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Disclosure, Facts, Section } from '../../ui/layout.tsx'
import { Environments } from './environments.tsx'

interface Props {
  session: string
  revision: number
}

/** These are calls and not views, and each is audited, so they are made only while their part is open. */
export function KernelPanel({
  session: { id, owner, target, workspace },
  revision,
}: {
  session: SessionSummary
  revision: number
}): VNode {
  const ending = useAction()
  const end = (label: string, method: 'kernel.restart' | 'kernel.release'): VNode => (
    <button
      type="button"
      disabled={!owner && !target}
      onClick={() => confirm(`${label}? Every variable will be lost.`) && ending.run(() => host.call(id, method, {}))}
    >
      {label}
    </button>
  )
  return (
    <Section title="Kernel">
      <Facts facts={{ Runs: target ? `on ${target}` : 'on this machine', Folder: <pre>{workspace}</pre> }} />
      <Disclosure summary="Variables">
        <Variables session={id} revision={revision} />
      </Disclosure>
      <Disclosure summary="Environment">
        <Interpreter session={id} revision={revision} />
        <Environments session={id} revision={revision} />
      </Disclosure>
      <Problem error={ending.error} />
      {end('Restart the kernel', 'kernel.restart')}
      {target && end('Free its allocation', 'kernel.release')}
    </Section>
  )
}

/** A session that nobody holds has no kernel, and asking would claim it. */
async function statusOf(id: string): Promise<Pick<Result<'kernel.status'>, 'state' | 'python'>> {
  return (await host.session(id)).owner ? host.call(id, 'kernel.status', {}) : { state: 'stopped', python: null }
}

/** Asking for them would start a kernel, or wait behind a running cell. */
async function variablesIfIdle(session: string): Promise<Result<'kernel.vars'> | string> {
  const { state } = await statusOf(session)
  if (state === 'idle') return host.call(session, 'kernel.vars', {})
  return state === 'stopped' ? 'No kernel is running.' : 'They will be listed when the kernel is idle.'
}

function Variables({ session, revision }: Props): VNode {
  const loaded = useLoad([session], () => variablesIfIdle(session), { revision })
  return (
    <WhenLoaded loaded={loaded}>
      {(found) =>
        typeof found === 'string' ? (
          <p class="muted">{found}</p>
        ) : (
          <ul class="items">
            {found.variables.map(({ name, type, shape, length, preview, language }) => (
              <li key={`${language} ${name}`}>
                <span class="mono clipped">{name}</span>
                {language === 'r' && <span class="tag">R</span>}
                <span class="muted clipped grow end" title={preview ?? undefined}>
                  {type} {shape?.join(' × ') || (preview ?? length)}
                </span>
              </li>
            ))}
            {found.count === 0 && <li class="muted">There are none.</li>}
            {found.truncated && <li class="muted">These are the first of {found.count}.</li>}
          </ul>
        )
      }
    </WhenLoaded>
  )
}

function Interpreter({ session, revision }: Props): VNode {
  const status = useLoad([session], () => statusOf(session), { revision })
  return (
    <WhenLoaded loaded={status}>
      {({ python }) => <p class={python ? 'mono wraps' : 'muted'}>{python ?? 'No kernel is running.'}</p>}
    </WhenLoaded>
  )
}
