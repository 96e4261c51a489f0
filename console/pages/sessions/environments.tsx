import type { VNode } from 'preact'
import { host, orNothing } from '../../api/host.ts'
import { callAsApproved } from '../../api/own-call.ts'
import type { Input, Result } from '../../api/types.ts'
import { counted } from '../../format.ts'
import { useAction } from '../../hooks/use-action.ts'
import { useLoad } from '../../hooks/use-load.ts'
import { Problem, WhenLoaded } from '../../ui/feedback.tsx'
import { Form } from '../../ui/form.tsx'
import { Disclosure } from '../../ui/layout.tsx'

/** The project's environments, and the choice of one of them or of any Python. */
export function Environments({ session, revision }: { session: string; revision: number }): VNode {
  const listing = useLoad([session], () => orNothing(host.view(session, 'envs.list', {})), { revision })
  const choosing = useAction<Result<'kernel.choose'>>()
  const choose = (choice: Input<'kernel.choose'>): void =>
    choosing.run(() => callAsApproved(session, 'kernel.choose', choice))
  return (
    <>
      <WhenLoaded loaded={listing}>
        {(found) =>
          found?.environments.length ? (
            found.environments.map(({ name, python, packages, conda }) => {
              const versions = Object.entries({ ...conda, ...packages }).map((pair) => pair.join(' '))
              return (
                <Disclosure key={name} summary={`${name}: Python ${python}, ${counted(versions.length, 'package')}`}>
                  <button type="button" onClick={() => choose({ env: name })}>
                    Use {name}
                  </button>
                  <pre>{versions.join('\n')}</pre>
                </Disclosure>
              )
            })
          ) : (
            <p class="muted">The project has no named environment. A cell makes one with host.envs.create.</p>
          )
        }
      </WhenLoaded>
      <Form label="Choose an interpreter" onSubmit={({ python = '' }) => choose({ python })}>
        <input name="python" aria-label="Path of a Python" placeholder=".venv/bin/python" class="grow mono" required />
        <button type="submit" aria-disabled={choosing.isBusy}>
          Use
        </button>
      </Form>
      {choosing.value && (
        <p role="status" class="note">
          Python {choosing.value.version} is chosen, from the next start of the kernel.
        </p>
      )}
      <Problem error={choosing.error} />
    </>
  )
}
