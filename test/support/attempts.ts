import { evaluate } from './host.ts'

/** Tries each Python expression in a session's kernel, and returns the names of those that worked. */
export async function whichWork(session, attempts: Record<string, string>) {
  const code = `import os, socket, pathlib
def works(attempt):
    try: return attempt() is not False
    except OSError: return False
[name for name, attempt in {${Object.entries(attempts).map(([name, attempt]) => `${JSON.stringify(name)}: lambda: ${attempt}`)}}.items() if works(attempt)]`
  return evaluate({ run: (code) => session.call('kernel.execute', { code }) }, code)
}
export const read = (path: string) => `open(${JSON.stringify(path)}).read()`
export const write = (path: string) => `open(${JSON.stringify(path)}, "a").write("changed")`
