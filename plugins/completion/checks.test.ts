import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { tenseProblems } from './bullets.ts'
import { claimsIn } from './claims/extract.ts'
import { failureSignIn } from './code/tests.ts'
import { metricProblems } from './metrics/compare.ts'
import { Options } from './options.ts'
import { requireBounded } from './size.ts'

describe('bullets', () => {
  test.each([
    ...'Computed COMPUTED ran Wrote overwrote rebuilt undid re-ran Cross-validated reread reset unset fit split shown'.split(
      ' ',
    ),
    ...['- Saved', '**Trained**', '1. Plotted', '“Found”,', 'log2-transformed'],
    ...['计算了平均值', 'モデルを学習', '모델 학습', 'Run 完成'],
  ])('"%s" passes', (start) => expect(tenseProblems([`${start} the data`])).toEqual([]))

  test.each([
    ...'output upset rerun Re-run will computing present Resent relent outfit misread unrebuilt The 3 …'.split(' '),
    'Successfully computed',
  ])('"%s" fails', (start) => expect(tenseProblems([`${start} the data`])).toEqual([expect.stringContaining(start)]))
})

describe('claims', () => {
  const claimed = (output: unknown) => Object.fromEntries(claimsIn(output, 100))

  test.each(
    'artifact artifacts figure figures file Files plot plots output_file output_files output_path output_paths saved_file saved_files files_written saved_to'.split(
      ' ',
    ),
  )('are found at any depth under %s', (key) => {
    expect(claimed({ a: [{ [key]: { b: [['out/x.h5ad']] } }], elsewhere: 'y.csv' })).toEqual({ 'out/x.h5ad': 'file' })
  })

  test('leave out prose, URLs, numbers, types, units and overlong text', () => {
    const figure = { caption: 'see a.png', type: 'image/png', unit: 'mg/L', format: 'png', version: '1.2', p: '1.5e10' }
    const files = ['https://example.org/a.csv', 's3://bucket/a.csv', `${'a'.repeat(237)}.csv`, 'N/A', '', 3, null]
    expect(claimed({ figure, files, artifact: { content_type: 'application/vnd.apache.parquet' } })).toEqual({})
  })

  test.each([
    [{ files: ['never made.png', ' a.csv\n'] }, ['never made.png', 'a.csv']],
    [{ figures: { roc: 'my plots/roc (final).png' } }, ['my plots/roc (final).png']],
    [{ files: { 'raw counts.csv': 'taken from counts.h5' } }, ['raw counts.csv']],
    [{ file: 'a.csv from https://example.org/b.csv' }, ['a.csv']],
    [{ saved_to: 'my results/run 2' }, ['my results/run 2']],
    [{ files: 'a.csv, out/b.csv and c.png' }, ['a.csv', 'out/b.csv', 'c.png']],
    [{ plots: ['roc.png (the curve, e.g. for E.coli)', 'a train/test plot'] }, ['roc.png']],
  ])('with spaces are found in %j', (output, names) => expect(Object.keys(claimed(output))).toEqual(names))

  test('include names used as keys, paths with no extension, and ids under artifacts alone', () => {
    expect(
      claimed({
        files: { 'counts.csv': 'raw counts', other: { id: 'ver_1', path: 'out/model' } },
        artifacts: ['made-up', '{{artifact:ver_2}}', { version_id: 'ver_3', frame_id: 'ses_1', kind: 'table' }],
      }),
    ).toEqual({ 'counts.csv': 'file', 'out/model': 'file', 'made-up': 'id', ver_2: 'id', ver_3: 'id' })
  })

  test('are refused past their limit', () => {
    expect(() => claimsIn({ files: ['a.csv', 'b.csv'] }, 1)).toThrow('names more than 1 files')
  })
})

describe('metrics', () => {
  const problems = (summary: string, metrics: object) => metricProblems({ summary, metrics }, 100_000)

  test.each<[string, object]>([
    ['Accuracy was 0.81.', { accuracy: 0.8149 }],
    ['accuracy 0.82', { accuracy: 0.81 }],
    ['accuracy of 93%', { accuracy: 0.934 }],
    ['accuracy of 93 percent', { accuracy: 93.4 }],
    ['count 1,004', { count: 1000 }],
    ['significant, with p < 0.05', { p: 0.02 }],
    ['accuracy of at least 0.80', { accuracy: 0.93 }],
    ['the loss of the f1 and 2D runs on ResNet-2', { loss: 3.5 }],
    ['accuracy on 500 samples', { accuracy: 0.81 }],
    ['accuracy rose from 0.70 to 0.81', { accuracy: 0.81 }],
    ['the slope fits 0.50 of the points', { slope: -0.8 }],
    ['The baseline AUC was 0.2, and our AUC is 0.81.', { auc: 0.81 }],
    ['AUC was 0.2 for the shuffled labels', { auc: 0.81 }],
    ['AUC is 0.81. AUC in women was 0.2, and AUC was 0.1 in men. Logistic AUC: 0.15', { auc: 0.81 }],
    ['The SD of the AUC was 0.02, and AUC improved by 0.05', { auc: 0.81 }],
    ['The AUC of 5 models (AUC 10-fold)', { auc: 0.81 }],
    ['AUC (95% CI 0.78-0.85) was 0.81', { auc: 0.81 }],
    ['AUC was 0.78–0.85', { auc: 0.81 }],
    ['Precision and recall were 0.90 and 0.20, respectively', { precision: 0.9, recall: 0.2 }],
    ['precision 0.90 recall 0.20', { precision: 0.9, recall: 0.2 }],
    ['0.90 precision 0.20 recall', { precision: 0.9, recall: 0.2 }],
    ['PR AUC is 0.30', { auc: 0.81, pr_auc: 0.3 }],
    ['Of 20,000 genes, 120 were significant', { genes: 120 }],
    ['We kept the top 2,000 genes', { genes: 13_714 }],
    ['See Figure 9 accuracy curves, and the 10% accuracy gain', { accuracy: 0.93 }],
    ['An AUC of 0.5 would be chance; we got an AUC of 0.81', { auc: 0.81 }],
    ['The AUC was 0.55 before tuning and 0.81 after', { auc: 0.81 }],
    ['AUC = 0.55 (logistic), 0.81 (forest)', { auc: 0.81 }],
    ['0.90 precision, 0.20 recall', { precision: 0.9, recall: 0.2 }],
    ['the p value is 0.03', { auc: { value: 0.81 } }],
    ['accuracy was 45/50', { accuracy: 0.9 }],
    ['reads: 1.2 million, cells: 12k, UMIs: 12\u202f345', { reads: 1_234_567, cells: 12_345, umis: 12_345 }],
    ['p = 1.2 × 10⁻⁵', { p: 0.0000123 }],
    ['log2FC was minus 2.0', { log2fc: -2 }],
    ['We report the AUC.\n1. Loaded 5 files', { auc: 0.2 }],
    ['the auction closed at 0.95', { auc: 0.81 }],
    ['p = 1.2e-5', { p: 0.0000123 }],
    ['p = 1.2 × 10^-5', { p: 0.0000123 }],
    ['accuracy 0,81', { accuracy: 0.81 }],
    ['test accuracy 0.81', { train: { accuracy: 0.99 }, test: { accuracy: 0.81 } }],
    [`accuracy${' '.repeat(48)}0.95`, { accuracy: 0.81 }],
    [`0.95${' '.repeat(24)}accuracy`, { accuracy: 0.81 }],
  ])('"%s" agrees with %j', (summary, metrics) => expect(problems(summary, metrics)).toEqual([]))

  test.each<[string, object]>([
    ['Accuracy was 0.95.', { accuracy: 0.81 }],
    ['The log2fc is -2.0', { log2fc: 2 }],
    ['log2FC for TP53 is 2.0', { log2fc: -2 }],
    ['log2FC in treated vs control is -2.0', { log2fc: 2 }],
    ['a p-value of 0.03', { p: 0.3 }],
    ['Found 12 genes', { genes: 120 }],
    ['count is 12', { count: 0 }],
    ['test accuracy was 0.99', { train: { accuracy: 0.99 }, test: { accuracy: 0.81 } }],
    ['accuracy 0.83', { accuracy: 0.81 }],
    ['95% accuracy', { accuracy: 0.81 }],
    ['F1 score: .95', { f1_score: 0.81 }],
    ['top 1 accuracy 0.95', { top_1_accuracy: 0.81 }],
    ['f1=0.95', { F1: '0.81' }],
    ['R² = 0.95', { r2: 0.81 }],
    ['test accuracy -> 0.95', { testAccuracy: 0.81 }],
    ['slope was −0.50', { slope: -0.8 }],
    ['latency 12ms', { latency: 30 }],
    ['count 1,006', { count: 1000 }],
    ['accuracy 0,95', { accuracy: 0.81 }],
    ['模型的准确率为0.95', { 准确率: 0.81 }],
    ['AUC 0.95', { auc: { value: 0.81 } }],
    ['AUC 0.95', [{ name: 'auc', value: 0.81 }]],
    [`accuracy${' '.repeat(47)}0.95`, { accuracy: 0.81 }],
    [`0.95${' '.repeat(23)}accuracy`, { accuracy: 0.81 }],
  ])('"%s" contradicts %j', (summary, metrics) => expect(problems(summary, metrics)).toHaveLength(1))

  test.each([
    ...['AUC is N', 'The AUC was N.', 'an AUC of N', 'AUC=N', 'AUC: N', 'auc ≈ N', 'AUC N', 'AUC (N)', 'N AUC'],
    ...['**AUC**: N', '| AUC | N |', '`auc` = N', 'AUC was about N', 'AUC reached N', 'The ROC-AUC score is N'],
    ...['AUC on the test set was N', 'AUC (5-fold CV) = N', 'AUC rose from 0.70 to N', 'AUC is N ± 0.02', 'AUC为N'],
    ...['AUC-ROC: N', 'AUC:\nN', 'AUC is: N', 'The AUC, N, is good', 'AUC is high (N)', 'N is the AUC'],
    ...['AUC is N (0.81 before)', 'AUC is 0.81. The AUC is N.', 'Test AUC was N on 500 samples'],
  ])('"%s" states the metric, so N must agree however far off it is', (text) => {
    for (const wrong of ['0.081', '8.1', '-0.81', '8.1%', '8.1e-5'])
      expect(problems(text.replace('N', wrong), { auc: 0.81 })).toEqual([expect.stringContaining(`says ${wrong} `)])
    for (const right of ['0.81', '81%']) expect(problems(text.replace('N', right), { auc: 0.81 })).toEqual([])
  })

  test('a rounded value always agrees, and a doubled one never does', () => {
    const value = fc.double({ min: 0.1, max: 1e6, noNaN: true })
    fc.assert(
      fc.property(value, fc.constantFrom(1, -1), fc.integer({ min: 2, max: 6 }), (size, sign, digits) => {
        const score = size * sign
        expect(problems(`The score is ${score.toFixed(digits)}.`, { score })).toEqual([])
        expect(problems(`The score is ${score.toExponential(digits)}.`, { score })).toEqual([])
        expect(problems(`The score is ${(2 * score).toFixed(digits)}.`, { score })).toHaveLength(1)
      }),
    )
  })

  test('a full-size summary is compared with a full-size table, and a longer one is refused', () => {
    const metrics = Array.from({ length: 60_000 }, (_, index) => ({ x: 10 + index / 1e6 }))
    expect(problems('x 20.5 '.repeat(14_000), metrics)).toHaveLength(1)
    expect(() => problems('x'.repeat(100_001), metrics)).toThrow('more than 100000 characters')
  })
})

test('an output is bounded at exactly 24 levels and 65,536 containers', () => {
  const check = (output: unknown) => () => requireBounded(output, Options.parse({}))
  const nested = (levels: number): unknown => (levels === 0 ? 1 : [nested(levels - 1)])
  const wide = (containers: number) => Array.from({ length: containers - 1 }, () => ({}))
  expect(check(nested(24))).not.toThrow()
  expect(check(nested(25))).toThrow('more than 24 levels')
  expect(check(wide(65_536))).not.toThrow()
  expect(check(wide(65_537))).toThrow('more than 65536 lists and objects')
})

test.each([
  ['Traceback (most recent call last):', true],
  ['FAILED test_a.py::test_b', true],
  ['AssertionError: no', true],
  ['\u001b[31m10 failed\u001b[0m, 2 passed', true],
  ['1 error in 0.1s', true],
  ['3 errors', true],
  ['(failures=2)', true],
  ['errors=10', true],
  ['5 passed, 0 failed, 0 errors, failures=0, errors=0', false],
  ['2 passed, 1 xfailed', false],
  ['OK (expected failures=1)', false],
  ['fitted with 0.5 error', false],
])('%j shows a failure: %s', (output, isFailure) => expect(failureSignIn(output) !== undefined).toBe(isFailure))
