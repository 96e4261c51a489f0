import type { VNode } from 'preact'
import { host } from '../../api/host.ts'
import type { Result } from '../../api/types.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Form } from '../../ui/form.tsx'
import { Disclosure, Section } from '../../ui/layout.tsx'

interface Props {
  session: string
  revision: number
}

/** These are calls and not views, and each is audited, so they are made only while their part is open. */
export function KernelPanel(props: Props): VNode {
  return (
    <Section title="Kernel">
      <Disclosure summary="Variables">
        <Variables {...props} />
      </Disclosure>
      <Disclosure summary="Interpreter">
        <Interpreter {...props} />
      </Disclosure>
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
  const [choosing, restarting] = [useAction<Result<'kernel.choose'>>(), useAction()]
  const restart = (): void => {
    if (confirm('Restart the kernel? Every variable will be lost.'))
      restarting.run(() => host.call(session, 'kernel.restart', {}))
  }
  return (
    <div class="stack">
      <WhenLoaded loaded={status}>
        {({ python }) => <p class={python ? 'mono wraps' : 'muted'}>{python ?? 'No kernel is running.'}</p>}
      </WhenLoaded>
      <Form
        label="Choose an interpreter"
        onSubmit={({ python = '' }) => choosing.run(() => host.call(session, 'kernel.choose', { python }))}
      >
        <input name="python" aria-label="Path of a Python" placeholder=".venv/bin/python" class="grow mono" required />
        <button type="submit" disabled={choosing.isBusy}>
          Use
        </button>
      </Form>
      {choosing.value && (
        <p role="status" class="note">
          Python {choosing.value.version} is chosen, from the next start of the kernel.
        </p>
      )}
      <Problem error={choosing.error ?? restarting.error} />
      <button type="button" disabled={restarting.isBusy} onClick={restart}>
        Restart the kernel
      </button>
    </div>
  )
}
