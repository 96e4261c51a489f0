import { render, type VNode } from 'preact'
import { token } from './api/connection.ts'
import { redeemLink } from './api/sign-in.ts'
import { SignIn } from './pages/sign-in.tsx'
import { Shell } from './shell.tsx'
import { useObservable } from './store.ts'
import './styles/index.css'

function App(): VNode {
  const { value } = useObservable(token)
  return value ? <Shell key={value} /> : <SignIn />
}

await redeemLink()
// A link that is pasted into an open tab changes only the fragment.
addEventListener('hashchange', redeemLink)
render(<App />, document.getElementById('app') ?? document.body)
