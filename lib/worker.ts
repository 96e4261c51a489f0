import { Worker, type WorkerOptions } from 'node:worker_threads'

/** Starts the module `name`, given with no extension, that lies beside the module at `sibling`. */
export function startWorker(name: string, sibling: string, options: WorkerOptions): Worker {
  if (sibling.endsWith('.js')) return new Worker(new URL(`${name}.js`, sibling), { execArgv: [], ...options })
  // Run from its sources, the program has a loader for TypeScript that its threads do not inherit.
  const [loader, entry] = [import.meta.resolve('tsx/esm/api'), new URL(`${name}.ts`, sibling)].map((url) =>
    JSON.stringify(url),
  )
  return new Worker(`import(${loader}).then((tsx) => tsx.register()).then(() => import(${entry}))`, {
    eval: true,
    execArgv: [],
    ...options,
  })
}
