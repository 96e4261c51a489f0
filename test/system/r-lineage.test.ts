import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { unzip } from '../support/crates.ts'
import { sharedHost, testHost } from '../support/host.ts'
import { printedByR, runAll } from '../support/r.ts'

describe('what a file of R came from', () => {
  const host = sharedHost()

  // A statement that the file does not depend on has the word "other".
  test.each<[string, string[]]>([
    ['a variable that is bound again', ['a <- "other"', 'a <- 2', 'other <- a + 1', 'write(a, "out")']],
    ['a change in part', ['d <- data.frame(n = 1:2)', 'd$m <- 3', 'other <- d', 'other$m <- 4', 'write.csv(d, "out")']],
    ['a global of a function', ['k <- "other"', 'f <- function() k', 'k <- 3', 'write(f(), "out")']],
    ['a function that assigns', ['n <- 0', 'bump <- function() n <<- n + 1', 'bump()', 'write(n, "out")']],
    ['an environment', ['e <- new.env()', 'alias <- e', 'assign("v", 5, alias)', 'write(e$v, "out")']],
    ['a formula', ['x <- 1:4', 'y <- c(1, 3, 2, 5)', 'other <- 1', 'm <- y ~ x', 'write(coef(lm(m)), "out")']],
    ['random numbers', ['runif(1, 0, nchar("other"))', 'set.seed(1)', 'runif(1)', 'write(runif(1), "out")']],
    ['a device', ['png("out")', 'plot(1:3)', 'abline(h = 2)', 'dev.off()']],
    ['a connection', ['link <- file("out", "w")', 'other <- 1', 'writeLines("a", link)', 'close(link)']],
    ['a file between', ['saveRDS(1:3, "a.rds")', 'saveRDS(1, "other.rds")', 'write(readRDS("a.rds"), "out")']],
    ['a program', ['write(2:1, "in", 1)', 'system("sort in > out")']],
  ])('%s', async (_, statements) => {
    await host.call('kernel.restart')
    await printedByR(host, `unlink("other")\n${statements.join('; ')}`)
    const { steps, gaps } = await host.call('why', { path: 'out' })
    expect(steps.map(({ code }) => code)).toEqual(statements.filter((code) => !code.includes('other')))
    expect(gaps).toEqual([])
  })

  test('each turn of a loop has its own inputs', async () => {
    await runAll(host, [
      'for name in "ab": open(f"{name}.txt", "w").write(name + "\\n")',
      'R: for (name in c("a", "b")) { lines <- readLines(paste0(name, ".txt")); writeLines(lines, paste0(name, ".out")) }',
    ])
    expect((await host.call('why', { path: 'b.out' })).inputs.map(({ filename }) => filename)).toEqual(['b.txt'])
  })
})

test('kernel.restore brings back the variables of both languages', async () => {
  const host = await testHost()
  await runAll(host, [
    'scale = 3',
    '%%R -i scale\nset.seed(1); d <- data.frame(x = runif(5)); d$y <- d$x * scale',
    'R: fit <- lm(y ~ x, d); slope <- function() coef(fit)[[2]]',
    'R: slow <- { Sys.sleep(2); Sys.getpid() + as.numeric(Sys.time()) }',
  ])
  const show = 'cat(d$x, round(slope()), sprintf("%.6f", slow))'
  const before = await printedByR(host, show)
  await host.call('kernel.restart')
  expect(await host.call('kernel.restore')).toEqual({
    restored: expect.arrayContaining(['scale', 'R:d', 'R:fit', 'R:slope', 'R:slow']),
    different: {},
    lost: {},
  })
  expect(await printedByR(host, show)).toBe(before)
  expect(await printedByR(host, 'rm(fit); cat(host$kernel$restore("fit")$restored, class(fit))')).toBe('R:fit lm')
})

const analysis = `# %%
import numpy as np, pandas as pd
counts = pd.read_csv("counts.csv", index_col=0)
samples = pd.DataFrame({"group": pd.Categorical(["control"] * 3 + ["treated"] * 3)}, index=counts.columns)
unrelated = counts.describe()
# %%
%%R -i counts,samples -o table
library(limma)
design <- model.matrix(~ group, samples)
unrelated <- summary(counts)
fit <- eBayes(lmFit(voom(counts, design), design))
table <- topTable(fit, coef = 2, number = Inf)
write.csv(table, "table.csv")
# %%
import matplotlib.pyplot as plt
plt.scatter(table["logFC"], -np.log10(table["P.Value"]))
plt.savefig("volcano.png")
print(sorted(table.index[:3]))
`

test('counts go from Python through limma to a plot, which is traced and replayed', async () => {
  const row = (gene: number) =>
    [0, 1, 2, 3, 4, 5].map(
      (sample) => (100 + gene * 7 + ((gene * 31 + sample * 17) % 23)) * (gene < 3 && sample > 2 ? 8 : 1),
    )
  const counts = `gene,c1,c2,c3,t1,t2,t3\n${Array.from({ length: 200 }, (_, gene) => `G${gene},${row(gene)}\n`).join('')}`
  const user = testUser({ 'a.py': analysis, 'counts.csv': counts })
  const ran = await user.labhost(['run', 'a.py', '--json'])
  expect(ran.stdout, ran.stderr).toContain("['G0', 'G1', 'G2']")

  const { stdout } = await user.labhost(['why', 'volcano.png'])
  expect(stdout).toMatch(/counts\.csv[\s\S]*pd\.read_csv[\s\S]*eBayes[\s\S]*plt\.savefig/)
  expect(stdout).not.toContain('unrelated')

  const { script, complete } = (await user.labhost(['why', 'volcano.png', '--json'])).json()
  const other = testUser({ 'again.py': script, 'counts.csv': counts })
  const [again] = await Promise.all([
    other.labhost(['run', 'again.py']),
    user.labhost(['export', ran.json().session, '--out', 'de.zip']),
  ])
  expect([complete, again.status], again.stderr).toEqual([true, 0])
  expect(readFileSync(join(other.cwd, 'volcano.png'))).toEqual(readFileSync(join(user.cwd, 'volcano.png')))

  const crate = join(user.cwd, 'de.zip')
  const [{ r }] = JSON.parse(String((await unzip(crate))['record.json'])).locks
  expect(r.packages).toContainEqual({ name: 'limma', version: expect.stringMatching(/^3\./), source: 'bioconductor' })
  const replayed = await testUser().labhost(['replay', crate])
  expect(replayed.status, replayed.stdout + replayed.stderr).toBe(0)
  expect(replayed.stdout).toMatch(/table.csv +identical[\s\S]*volcano.png +identical/)
})
