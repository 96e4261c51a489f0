import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { findProgram } from '../../lib/programs.ts'
import { testUser } from '../support/cli.ts'
import { errorOf, evaluate, eventually, printed, sharedHost, tempFolder, testHost } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { pidsMatching } from '../support/processes.ts'
import { printedByR, runR } from '../support/r.ts'

describe('in one session', () => {
  const host = sharedHost({ rules: [{ method: 'bash', decision: 'allow' }] })
  const r = (code: string) => printedByR(host, code)

  test('R keeps its variables, apart from those of Python', async () => {
    await host.run('x = "python"')
    await r('x <- c(a = 1.5, b = 2)\nm <- matrix(1:6, 2)')
    const cell = await runR(host, 'message("née"); print(sum(x)); x')
    expect([printed(cell), printed(cell, 'stderr').trim(), cell.language]).toEqual(['[1] 3.5\n', 'née', 'r'])
    expect(cell.outputs.at(-1).data['text/plain']).toMatch(/a +b *\n1.5 2.0/)
    expect((await host.call('kernel.vars')).variables).toMatchObject([
      { name: 'x', type: 'str' },
      { name: 'm', language: 'r', shape: [2, 3], dtype: 'integer' },
      { name: 'x', language: 'r', length: 2 },
    ])
  })

  test.each(['stop("boom")', 'f <- function() stop("boom"); f(); print("after")', 'boom(', 'host$read_file("boom")'])(
    '%s fails',
    async (code) => {
      const cell = await runR(host, code)
      expect([cell.status, printed(cell)]).toEqual(['error', ''])
      expect(errorOf(cell).traceback.join()).toContain('boom')
      expect(errorOf(cell).traceback.join()).not.toMatch(/labhost|evaluate_cell|exchange|Traceback \(most/)
    },
  )

  test.each(['plot(1:3); lines(1:3)', 'library(ggplot2)\nggplot(cars, aes(speed, dist)) + geom_point()'])(
    '%s shows one picture',
    async (code) => {
      const { outputs, files_written } = await runR(host, code)
      expect(outputs.filter(({ data }) => data?.['image/png'])).toHaveLength(1)
      expect(files_written).toEqual([])
    },
  )

  test.each(['repeat {}', 'Sys.sleep(600)', 'host$bash("sleep 600")'])('%s is interrupted', async (work) => {
    const { cell_id } = await runR(host, `kept <- 7; cat("began\\n"); flush.console(); ${work}`, { wait: 0 })
    await eventually(async () => expect(printed(await host.call('kernel.cell', { cell_id }))).toContain('began'))
    await host.call('kernel.interrupt')
    const cell = await host.call('kernel.result', { cell_id })
    expect([cell.status, errorOf(cell).traceback.join()]).toEqual(['interrupted', expect.not.stringMatching(/labhost/)])
    expect(await r('cat(kept); rm(kept)')).toBe('7')
  })

  test('a flood of lines comes whole', async () => {
    expect((await r('for (n in 1:3000) { cat(n, "\\n"); flush.console() }')).split('\n')).toHaveLength(3001)
  })

  test('R is in the sandbox', async () => {
    const outside = tempFolder({ 'private.txt': 'x' })
    expect(await r(`cat(file.exists("${outside}/private.txt"), getwd())`)).toBe(`FALSE ${host.workspace}`)
  })

  test('a call is audited, a table is a data frame, and a failure is a condition', async () => {
    const sql = "select 1 as n, null as note union select 2, 'x'"
    expect(await r(`t <- host$query("${sql}"); cat(class(t), typeof(t$n), t$note)`)).toBe('data.frame integer NA x')
    expect([...host.audit({ method: 'query' })]).toMatchObject([
      { status: 'ok', action_id: expect.stringMatching(/^cell_/) },
    ])
    expect(await r('cat(tryCatch(host$read_file("no"), HostError_not_found = function(e) e$code))')).toBe('not_found')
    expect(errorOf(await runR(host, 'host$read_fil("a")')).evalue).toContain('host$read_file')
  })

  test('every method is there, with its help', async () => {
    const { methods } = await host.call('capabilities')
    const missing = `for (name in host$capabilities()$methods) {
      found <- try(Reduce(function(at, part) at[[part]], strsplit(name, ".", fixed = TRUE)[[1]], host), silent = TRUE)
      if (is.function(found)) cat(name, "\\n", sep = "")
    }`
    const inPython = await evaluate(
      host,
      `import operator\ndef has(name):\n  try: return callable(operator.attrgetter(name)(host))\n  except AttributeError: return False\nlist(filter(has, ${JSON.stringify(methods)}))`,
    )
    expect(inPython.length).toBeGreaterThan(100)
    expect((await r(missing)).trim().split('\n')).toEqual(inPython)
    for (const asking of ['help(host$science$search)', '?host$science$search', 'print(host$science$search)'])
      expect(await r(asking)).toMatch(/^host\$science\$search\(database, query.*\n\nSearch/)
  })

  async function sent(value: string) {
    await host.run('host.echo = lambda value=None: print(__import__("json").dumps(value, default=str))')
    const cell = await runR(host, `invisible(host$echo(${value}))`)
    return errorOf(cell)?.evalue ?? JSON.parse(printed(cell))
  }

  test.each([
    ['NULL', null],
    ['"a"', 'a'],
    ['I("a")', ['a']],
    ['character()', []],
    ['c(1, 2.5)', [1, 2.5]],
    ['list(a = NULL, b = TRUE)', { a: null, b: true }],
    ['factor(c("low", "high"), c("low", "high"))', ['low', 'high']],
    ['as.Date("2024-02-29")', '2024-02-29'],
    ['matrix(1:4, 2)', JSON.parse('[[1, 3], [2, 4]]')],
    [
      'data.frame(p = c(0.1, NA), row.names = c("A", "B"))',
      [
        { _row: 'A', p: 0.1 },
        { _row: 'B', p: null },
      ],
    ],
    ['iconv("née", "UTF-8", "latin1")', 'née'],
    ['NA', expect.stringMatching(/"value" is NA/)],
    ['list(genes = c("A", NA))', expect.stringContaining('"value$genes[2]" is NA')],
    ['list(f = mean)', expect.stringContaining('"value$f" is of class function')],
    ['c(a = 1, a = 2)', expect.stringContaining('missing or repeated')],
  ])('%s is sent as %j', async (value, expected) => expect(await sent(value)).toEqual(expected))

  test('one element is a list where the method takes a list', async () => {
    await r('host$todo_write(data.frame(content = "Align", status = "pending"))')
    expect(await r('cat(host$todo_read()$todos$content)')).toBe('Align')
  })

  test('%%R passes a table both ways with its types', async () => {
    await host.run(`import pandas as pd, numpy as np, datetime
df = pd.DataFrame({
  "count": [1, 2], "sparse": pd.array([1, None], "Int64"), "p": [0.1 + 0.2, np.nan], "hit": [True, False],
  "gene": ["née", None], "dose": pd.Categorical(["high", None], ["low", "high"], ordered=True),
  "at": pd.to_datetime(["2024-03-31 01:30:00.25", None]).tz_localize("Europe/Paris").as_unit("us"),
  "day": [datetime.date(2024, 2, 29), None], "took": pd.to_timedelta([90, None], "s").as_unit("us"),
}, index=["A", "NA"])`)
    const cell = await host.run('%%R -i df -o back\ncat(sapply(df, function(x) class(x)[1]), rownames(df))\nback <- df')
    expect(printed(cell)).toBe('integer integer numeric logical character ordered POSIXct Date difftime A NA')
    expect(errorOf(await host.run('pd.testing.assert_frame_equal(back, df, check_exact=True)'))).toBeUndefined()
  })

  test.each([
    ['np.arange(6.0).reshape(2, 3)', 'v[1, 3] == 2', '(w == v).all()'],
    ['pd.Series([1.5, 2], ["a", "b"])', 'v[["b"]] == 2', 'w.equals(v)'],
    ['{"k": 2**40, "none": None}', 'v$k == 2^40 && is.null(v$none)', 'w == v'],
    ['["a"]', 'length(v) == 1', 'list(w) == v'],
    ['pd.DataFrame({"n": pd.Series([], dtype=int)})', 'nrow(v) == 0', 'w.shape == (0, 1)'],
  ])('%%R passes %s', async (value, inR, inPython) => {
    await host.run(`import pandas as pd, numpy as np\nv = ${value}`)
    expect(errorOf(await host.run(`%%R -i v -o w\nstopifnot(${inR}); w <- v`))).toBeUndefined()
    expect(await evaluate(host, `bool(${inPython})`)).toBe(true)
  })

  test.each([
    ['v = pd.DataFrame({"id": [2**60]})', '-i v', /v\$id.*would round/],
    ['v = pd.DataFrame({"n": [1, 2]}, index=["a", "a"])', '-i v', /reset_index/],
    ['v = object()', '-i v', /"v" is a object/],
    ['', '-i absent', /no variable "absent"/],
    ['', '-o absent', /no variable "absent"/],
    ['', '-w 800', /does not take: -w 800/],
  ])('%s %%R %s is refused', async (code, options, words) => {
    await host.run(`import pandas as pd\n${code}`)
    const cell = await host.run(`%%R ${options}\ninvisible()`)
    expect([cell.status, JSON.stringify(cell.outputs).replaceAll('\\"', '"')]).toEqual([
      'error',
      expect.stringMatching(words),
    ])
  })

  test('a package is installed for the project, and not into the machine', async () => {
    await r(`dir.create("tiny/R", recursive = TRUE)
      writeLines("twice <- function(x) 2 * x", "tiny/R/a.R"); writeLines("export(twice)", "tiny/NAMESPACE")
      write.dcf(list(Package = "tiny", Version = "0.3", Title = "t", Description = "t", License = "MIT"), "tiny/DESCRIPTION")
      install.packages("tiny", repos = NULL, type = "source", quiet = TRUE)`)
    await host.call('kernel.restart')
    expect(await r('cat(tiny::twice(4))')).toBe('8')
    expect((await r('cat(find.package("tiny"))')).startsWith(host.settings.dataDir)).toBe(true)
  })

  test('when R dies, the cell fails, Python goes on, and the next cell has a new R', async () => {
    await host.run('stays = 1')
    const cell = await runR(host, 'gone <- 1; tools::pskill(Sys.getpid(), 9L); Sys.sleep(5)')
    expect([cell.status, errorOf(cell).evalue]).toEqual(['error', expect.stringContaining('R ended by SIGKILL')])
    expect([await r('cat(exists("gone"))'), await evaluate(host, 'stays')]).toEqual(['FALSE', 1])
  })
})

test('Python starts no R, and a host that stops leaves none', async () => {
  const host = await testHost()
  const folder = await evaluate(host, 'import ipykernel, os\nos.path.dirname(ipykernel.get_connection_file())')
  const running = () => pidsMatching(`${folder}/r`)
  expect([running(), await evaluate(host, '"labhost_kernel.r.session" in __import__("sys").modules')]).toEqual([
    [],
    false,
  ])
  await printedByR(host, 'x <- 1')
  expect(running()).not.toEqual([])
  await host.close()
  await eventually(() => expect(running()).toEqual([]))
})

test('with no R, the error says how to get one', async () => {
  const bin = tempFolder()
  for (const name of ['bwrap', 'sh', 'bash', 'env'])
    symlinkSync(findProgram(name, process.env.PATH.split(':')), join(bin, name))
  const host = await testHost({ env: { PATH: bin }, options: { r: { packages: [] } } })
  const cell = await runR(host, '1')
  expect([cell.status, errorOf(cell).evalue]).toEqual(['error', expect.stringMatching(/no R on PATH.*IRkernel/)])
  expect(errorOf(await host.run('1'))).toBeUndefined()
})

test('labhost run takes a script as Rscript does, and a notebook in R', async () => {
  const cell = (source) => ({ cell_type: 'code', source, metadata: {}, outputs: [], execution_count: null })
  const metadata = { kernelspec: { name: 'ir', display_name: 'R', language: 'R' } }
  const user = testUser({
    'a.R':
      'given <- commandArgs(TRUE)\r\ncat(rev(given), "\\n")\r\n1 + 1\r\nplot(1)\r\nquit(status = 3)\r\ncat("after")\r\n',
    'b.ipynb': JSON.stringify({
      nbformat: 4,
      nbformat_minor: 4,
      metadata,
      cells: ['x <- 2', 'stop(x * 21)'].map(cell),
    }),
  })
  const [script, notebook] = await Promise.all([
    user.labhost(['run', 'a.R', '--', 'one', '-e', 'two words'], { LABHOST_SANDBOX: 'off' }),
    user.labhost(['run', 'b.ipynb']),
  ])
  expect([script.status, script.stdout], script.stderr).toEqual([3, 'two words -e one \n[1] 2\n'])
  expect([notebook.status, notebook.stderr]).toEqual([1, expect.stringContaining('42')])
})

test('run_cell takes a language, and an agent reads a table as R prints it', async () => {
  const { run } = await mcpOverStdio(testUser())
  const { text, images } = await run('data.frame(gene = "A_1", p = 0.5); plot(1)', { language: 'r' })
  expect([text, images.length]).toEqual([expect.stringMatching(/gene p *\n1 A_1 +0.5/), 1])
  expect((await run('1', { language: 'julia' })).isError).toBe(true)
})
