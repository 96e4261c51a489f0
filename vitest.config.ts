import { defineConfig } from 'vitest/config'

// Tests import `labhost` as users do, and this condition leads them to the sources.
const conditions = ['labhost-source']

function suite(name: string, include: string[], seconds: number, isolate = true) {
  const timeouts = { testTimeout: seconds * 1000, hookTimeout: seconds * 1000 }
  return { extends: true as const, test: { name, include, isolate, ...timeouts } }
}

export default defineConfig({
  resolve: { conditions },
  ssr: { resolve: { conditions } },
  test: {
    setupFiles: ['test/support/setup.ts'],
    // Much of a test is spent waiting for a kernel, so more files run at once than there may be cores.
    maxWorkers: 3,
    projects: [
      // Importing labhost afresh for each of so many files would add a minute.
      suite(
        'unit',
        ['{lib,sdk,core,app,cli,client,console,plugins,testing}/**/*.test.ts', 'test/*.test.ts'],
        60,
        false,
      ),
      suite('corpus', ['test/corpus/**/*.test.ts'], 180),
      suite('differential', ['test/differential/**/*.test.ts'], 180),
      suite('jupyter', ['test/jupyter/**/*.test.ts'], 600),
      suite('lineage', ['test/lineage/**/*.test.ts'], 1200),
      suite('long', ['test/long/**/*.test.ts'], 600),
      suite('replay', ['test/replay/**/*.test.ts'], 1800),
      suite('system', ['test/system/**/*.test.ts'], 600),
    ],
  },
})
