import type { VNode } from 'preact'
import { signInProblem } from '../api/connection.ts'
import { signInWith } from '../api/sign-in.ts'
import { useAction } from '../hooks/use-action.ts'
import { useObservable } from '../store.ts'
import { Problem } from '../ui/feedback.tsx'
import { Form } from '../ui/form.tsx'

export function SignIn(): VNode {
  const signingIn = useAction()
  const problem = useObservable(signInProblem).value
  return (
    <main class="sign-in">
      <div class="card stack">
        <h1 class="brand">
          <img src="/console/icon.svg" alt="" /> Sign in to labhost
        </h1>
        <Problem error={signingIn.error ?? problem} />
        <p>On the host's machine, run this and open the link that it prints:</p>
        <pre class="code">labhost console --url {location.origin}</pre>
        <p>Or paste an operator token. An agent's token cannot sign in.</p>
        <Form label="Sign in" onSubmit={({ token = '' }) => signingIn.run(() => signInWith(token))}>
          <input name="token" type="password" aria-label="Operator token" autocomplete="off" class="grow" required />
          <button type="submit" class="primary">
            Sign in
          </button>
        </Form>
      </div>
    </main>
  )
}
