// A lock, as the files that other tools read.

import { stringify } from 'yaml'
import { channelOf, type Lock } from './lock.ts'

/** By their names. */
export function lockFiles(lock: Lock): Record<string, string> {
  const from = (source: string): string[] =>
    lock.packages.flatMap((each) => (each.source === source ? `${each.name}==${each.version}` : []))
  const local = from('local').map((each) => `# ${each} was not installed from an index.\n`)
  const conda = new Map([...lock.conda, ...lock.conda_added].map((each) => [each.name, each]))
  if (conda.size === 0)
    return {
      'requirements.txt': [`# Python ${lock.python}\n`, ...local, ...from('index').map((each) => `${each}\n`)].join(''),
    }

  const channels = [...conda.values()].map((each) => channelOf(each).replace('https://conda.anaconda.org/', ''))
  const others = [...conda.values()].filter(({ name }) => name !== 'python' && name !== 'pip')
  const python = conda.get('python')?.version ?? lock.python
  const dependencies = [
    `python=${python}`,
    ...others.map(({ name, version, build }) => `${name}=${version}=${build}`),
    'pip',
    { pip: from('index') },
  ]
  const variables = Object.keys(lock.variables).length > 0 ? lock.variables : undefined
  const document = stringify({ name: 'replay', channels: [...new Set(channels)], dependencies, variables })
  return { 'environment.yml': [`# ${lock.platform}\n`, ...local, document].join('') }
}
