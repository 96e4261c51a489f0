import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const all = readdirSync(new URL('.', import.meta.url)).flatMap((file) => /^(.*)\.bench\.ts$/.exec(file)?.[1] ?? [])
const chosen = process.argv.length > 2 ? process.argv.slice(2) : all
const unknown = chosen.find((name) => !all.includes(name))
if (unknown) {
  console.error(`There is no benchmark "${unknown}". The valid ones are: ${all.join(', ')}.`)
  process.exit(2)
}

console.log('| Work | Beside | Ratio | Target | |\n|---|---|---|---|---|')
// A process each, so that none inherits another's memory or warm code.
for (const name of chosen) {
  const script = fileURLToPath(new URL('report.ts', import.meta.url))
  if (spawnSync(process.execPath, [...process.execArgv, script, name], { stdio: 'inherit' }).status !== 0)
    process.exitCode = 1
}
