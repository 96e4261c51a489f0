import { expect, test } from 'vitest'
import { SecretScanner } from '#lib/secret-scanner'
import { withoutSuspects } from './patterns.ts'

test.each([
  'API_KEY = "…"',
  "client(password='…')",
  'os.environ["HF_TOKEN"] = "…"',
  '{"Authorization": "Bearer …"}',
  '{"Authorization": "Basic …"}',
  '{"x-api-key": "…"}',
  'https://example.org/a?b=1&token=…&c=2',
  'https://example.org/a?X-Amz-Signature=…',
  'https://example.org/a?key=…',
  'postgres://me:…@example.org/db',
  '%env GITHUB_TOKEN=…',
])('masks %s', (template) => {
  const masked = withoutSuspects(template.replace('…', 'abc123def456ghi7'))
  expect(masked).toBe(template.replace('…', '[redacted]'))
  expect(withoutSuspects(masked)).toBe(masked)
})

test('masks a key by its form or its field, and then wherever else it stands', () => {
  expect(withoutSuspects(['k = "sk-abcdefghij0123456789"', { api_key: 'abcdefgh' }, 'is abcdefgh'])).toEqual([
    'k = "[redacted]"',
    { api_key: '[redacted]' },
    'is [redacted]',
  ])
})

test.each([
  'sorted(genes, key=len); sc.tl.leiden(adata, key_added="leiden_0.5")',
  'from huggingface_hub import hf_hub_download',
  'tokenizer(text, eos_token="<|endoftext|>", token="something")',
  'api_key = os.environ["NCBI_API_KEY"]; secret = "NCBI_API_KEY"; TOKEN=read_token_2()',
  'f"https://example.org/?token={token}&pageToken=NF0g5JGBlPMuwQY"',
  'https://example.org/?key=BSYNRYMUTXBXSQ-UHFFFAOYSA-N',
  'peptide = "AKIAGLMNPQRSTVWYACDE"  # risk-adjusted-2024-cohort-table',
])('leaves %s', (code) => expect(withoutSuspects(code)).toBe(code))

test('a secret in a file is found wherever a chunk ends', () => {
  const bytes = Buffer.from('before pässwörd after')
  for (let cut = 0; cut <= bytes.length; cut++) {
    const scanner = new SecretScanner((text) => text.replace('pässwörd', ''))
    for (const chunk of [bytes.subarray(0, cut), bytes.subarray(cut)]) scanner.add(chunk)
    expect(scanner.found).toBe(true)
  }
})
