import { defineMethod, z } from '#sdk'

const name = z.string().trim().min(1).max(200)
const purpose = z.string().max(500).default('').describe('What the value is for. The audit keeps it.')
const named = { group: 'credentials', taped: true, target: (input: { name: string }) => input.name }

export const methods = {
  set: defineMethod({
    name: 'credentials.set',
    summary: "Keep a key or password in this session's memory, and mask it wherever the host stores text.",
    description:
      'It is never written to disk, so it is gone when the host stops. It replaces a value of that name. From ' +
      'this call on, even if it is denied, the value is masked in all that the session stores and has stored, ' +
      'unless it has under 4 characters.',
    example: 'host.credentials.set("NCBI_API_KEY", key)',
    input: z.strictObject({ name, value: z.string().min(1).max(65_536) }),
    output: z.object({ ok: z.literal(true), name: z.string() }),
    policy: { ...named, effect: 'store', default: 'ask', guarded: true, secret: ['value'] },
  }),

  list: defineMethod({
    name: 'credentials.list',
    summary: 'The names of the credentials that this session can use.',
    example: 'host.credentials.list()',
    output: z.array(z.string()),
    policy: { group: 'credentials', taped: true, effect: 'read', default: 'allow' },
  }),

  get: defineMethod({
    name: 'credentials.get',
    summary: "A credential's value.",
    description: 'It issues a lease and redeems it, so the rules for both of those apply.',
    example: 'key = host.credentials.get("NCBI_API_KEY")',
    input: z.strictObject({ name, purpose }),
    output: z.string(),
    policy: { ...named, effect: 'read', default: 'allow', secret: ['value'] },
  }),

  issue: defineMethod({
    name: 'credentials.issue',
    summary: 'A short lease on a credential, which the same cell can redeem once.',
    description:
      'It redeems once, and only in the cell that it was issued to. An attempt from anywhere else destroys it.',
    example: 'lease = host.credentials.issue("NCBI_API_KEY", purpose="search PubMed")',
    input: z.strictObject({ name, purpose, ttl_seconds: z.number().positive().max(300).default(30) }),
    output: z.object({
      token: z.string(),
      name: z.string(),
      purpose: z.string(),
      expires_in: z.number().describe('Seconds.'),
      single_use: z.literal(true),
    }),
    policy: { ...named, effect: 'store', default: 'allow', secret: ['token'] },
  }),

  redeem: defineMethod({
    name: 'credentials.redeem',
    summary: "Exchange a lease for the credential's value.",
    example: 'host.credentials.redeem(lease["token"])["value"]',
    input: z.strictObject({ token: z.string().max(200) }),
    output: z.object({ name: z.string(), value: z.string(), purpose: z.string() }),
    policy: { group: 'credentials', taped: true, effect: 'store', default: 'allow', secret: ['token', 'value'] },
  }),
}
