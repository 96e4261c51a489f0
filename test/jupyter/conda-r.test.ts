import { readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { tempFolder } from '../support/host.ts'

/** A PATH that has the system's programs, but for R. */
function pathWithoutR() {
  const folder = tempFolder()
  for (const name of readdirSync('/usr/bin').filter((each) => !/^R(script)?$/.test(each)))
    symlinkSync(join('/usr/bin', name), join(folder, name))
  return folder
}

const script = `# %%
%%R
values <- c(3, 1, 2); other <- 1
plot(values)
# %%
%conda install r-zoo
# %%
%%R
writeLines(c(R.home(), zoo::rollsum(values, 2)), "out.txt")
writeLines(format(zoo::rollsum(values, 2)), "sums.txt")
`

test('with no R, one is built and takes packages, and a replay elsewhere builds it again', async () => {
  const PATH = pathWithoutR()
  // The sandbox holds a folder that PYTHONPATH names.
  const env = { PATH, PYTHONPATH: PATH, LABHOST_UNATTENDED_APPROVAL: 'allow' }
  const user = testUser({ 'a.py': script }, env)
  const ran = await user.labhost(['run', 'a.py', '--json'])
  expect(ran.status, ran.stderr).toBe(0)
  expect(ran.json().figures).toHaveLength(1)
  expect(readFileSync(join(user.cwd, 'out.txt'), 'utf8')).toMatch(RegExp(`^${user.home}.*\n4\n3\n$`))
  const { steps, gaps } = (await user.labhost(['why', 'sums.txt', '--json'])).json()
  expect(gaps).toEqual([])
  expect(steps.map(({ code }) => code).join()).toMatch(/^values <- c\(3, 1, 2\),.*sums.txt"\)$/)

  const crate = join(user.cwd, 'a.zip')
  await user.labhost(['export', ran.json().session, '--only', 'sums.txt', '--out', crate])
  const elsewhere = testUser({}, env)
  expect(await elsewhere.labhost(['replay', crate])).toMatchObject({ status: 3 })
  const replayed = await elsewhere.labhost(['replay', crate, '--install'])
  expect([replayed.status, replayed.stdout], replayed.stderr).toEqual([0, expect.stringMatching(/sums.txt +identical/)])
})
