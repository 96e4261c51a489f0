// The parts of the sandbox that stay with the host when a process runs on another machine.

import { readFileSync } from 'node:fs'
import { orElse } from '#lib/or-else'
import type { Environment, PluginContext } from '#sdk'
import { systemFiles } from './bubblewrap.ts'
import type { RemoteAccess, RemoteSandbox } from './contract.ts'
import { inheritedRemotely, quietDebugger } from './environment.ts'
import { lastLines } from './explain.ts'
import { Gateway } from './network/gateway.ts'
import { withNetwork } from './network/handover.ts'
import { packageSources, withoutLogin } from './network/package-sources.ts'
import type { Options } from './options.ts'

const bundleNames = ['SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'PIP_CERT', 'GIT_SSL_CAINFO']

export function remoteAccess(
  context: PluginContext<Options>,
  ...[who, login]: Parameters<RemoteSandbox['forRemote']>
): RemoteAccess {
  const { settings, options } = context
  const gateway =
    'actionId' in who ? Gateway.forInstall(context, who) : new Gateway(context, who.session, who.frame, who.caller)
  const proxy = gateway.openRemotely(login)
  const [index, ...others] = packageSources(settings, options).indexes.map(withoutLogin)
  // Its connections end where the host's do, so it has to trust the same authorities.
  const bundle = bundleNames.map((name) => settings.env[name]).find(Boolean)
  const certificates = bundle ? certificatesIn(bundle) : null
  const trust: Environment = Object.fromEntries(bundleNames.map((name) => [name, '{scratch}/certificates.pem']))
  const { handover } = gateway.listeners
  return {
    env: {
      ...quietDebugger,
      ...proxy,
      PIP_INDEX_URL: index,
      PIP_EXTRA_INDEX_URL: others.join(' '),
      ...(certificates && trust),
    },
    inherits: inheritedRemotely,
    certificates,
    files: { ...systemFiles, remount_source: readFileSync(new URL('remount.py', import.meta.url), 'utf8') },
    handover,
    withNetwork: (argv) => withNetwork(argv, handover),
    accept: (client) => gateway.listeners.accept(client),
    afterCell: (outputs) => gateway.endCell(lastLines(outputs)),
    onInterrupt: () => gateway.cancelAttempts(),
    close: () => gateway.close(),
  }
}

/** A file of them may hold a key too. */
function certificatesIn(file: string): string | null {
  const text = orElse(() => readFileSync(file, 'utf8'))
  return text?.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.join('\n') ?? null
}
