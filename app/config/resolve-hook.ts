// Lets a config and its plugins be written anywhere, with no package.json or install beside them.
import Module, { type ResolveFnOutput, type ResolveHook, type ResolveHookContext } from 'node:module'

type ResolveNow = (specifier: string, context: ResolveHookContext) => ResolveFnOutput
type RegisterHooks = (hooks: {
  resolve(...args: [...Parameters<ResolveNow>, next: ResolveNow]): ResolveFnOutput
}) => void

export function registerResolveHook(): void {
  const { registerHooks } = Module as { registerHooks?: RegisterHooks }
  // Node 20 has only the kind of hook that takes a thread, and tens of megabytes with it.
  if (!registerHooks) Module.register(import.meta.url)
  else registerHooks({ resolve: (specifier, context, next) => asModule(next(specifier, fromHere(specifier, context))) })
}

/** What that thread calls. */
export const resolve: ResolveHook = async (specifier, context, next) =>
  asModule(await next(specifier, fromHere(specifier, context)))

function fromHere(specifier: string, context: ResolveHookContext): ResolveHookContext {
  const isLabhost = specifier === 'labhost' || specifier.startsWith('labhost/')
  return isLabhost ? { ...context, parentURL: import.meta.url } : context
}

function asModule(resolved: ResolveFnOutput): ResolveFnOutput {
  const { pathname } = new URL(resolved.url)
  if (pathname.endsWith('.ts')) return { ...resolved, format: 'module' }
  // With no package.json to say, tsx takes JavaScript for CommonJS. Node looks at its syntax.
  return pathname.endsWith('.js') && resolved.format === 'commonjs' ? { ...resolved, format: undefined } : resolved
}
