import { defineMethod, z } from '#sdk'

const name = z.string().trim().min(1).max(200)
const script = z.string().max(100_000).optional()
const label = z.string().min(1).max(200).optional()

const Spec = z.object({
  url: z.string(),
  port: z.int().nullable(),
  remote: z.boolean(),
  start: z.string().nullable(),
  stop: z.string().nullable(),
  live: z.string(),
  skill: z.string().nullable(),
  credential: z.string().nullable(),
})
export type Spec = z.output<typeof Spec>

const Status = z.enum(['registered', 'starting', 'live', 'awaiting_approval'])

const Endpoint = z.object({
  name: z.string(),
  ...Spec.shape,
  status: Status,
  proposed: Spec.nullable().describe('A change that waits for a person. Until then the rest holds as it was.'),
})
export type Endpoint = z.output<typeof Endpoint>

const named = {
  default: 'allow',
  group: 'remote',
  taped: true,
  target: (input: { name: string }) => input.name,
} as const

export const methods = {
  freePort: defineMethod({
    name: 'endpoints.free_port',
    summary: 'Set aside a free loopback port, from 20000 to 29999, for an endpoint.',
    example: 'port = host.endpoints.free_port()',
    output: z.int(),
    policy: { effect: 'store', default: 'allow', group: 'remote', taped: true },
  }),

  list: defineMethod({
    name: 'endpoints.list',
    summary: "The project's model servers and other endpoints.",
    example: 'host.endpoints.list()',
    output: z.array(Endpoint),
    policy: { effect: 'read', default: 'allow', group: 'remote', taped: true },
  }),

  status: defineMethod({
    name: 'endpoints.status',
    summary: "An endpoint's settings, and what its last probe found.",
    example: 'host.endpoints.status("embedder")["status"]',
    input: z.strictObject({ name }),
    output: Endpoint,
    policy: { ...named, effect: 'read' },
  }),

  register: defineMethod({
    name: 'endpoints.register',
    summary: 'Record where a server is, and how it is started. Nothing is run, and no network access is granted.',
    description:
      'labhost never runs the scripts, and this grants no network access. With no url or port, it gets a free ' +
      'port. A change waits under proposed until a person allows endpoints.approve.',
    example: 'host.endpoints.register("embedder", start="python serve.py")["port"]',
    input: z.strictObject({
      name,
      url: z
        .url({ protocol: /^https?$/, error: 'expected an http or https URL' })
        .max(2048)
        .optional()
        .describe('Default: the port, on 127.0.0.1. An https URL is remote, and takes no port or scripts.'),
      port: z.int().min(1).max(65_535).optional().describe('Default: a free one.'),
      start: script,
      stop: script,
      live: z.string().max(2048).default('/health').describe('The route that answers 2xx when it is ready.'),
      skill: label,
      credential: label.describe("A credential's name, never its value."),
    }),
    output: Endpoint.extend({ changed: z.boolean() }),
    policy: { ...named, effect: 'store' },
  }),

  approve: defineMethod({
    name: 'endpoints.approve',
    summary: 'Ask a person to accept the change that was proposed to an endpoint.',
    example: 'host.endpoints.approve("embedder")',
    input: z.strictObject({ name }),
    output: Endpoint,
    policy: { ...named, effect: 'store', default: 'ask', guarded: true },
  }),

  probe: defineMethod({
    name: 'endpoints.probe',
    summary: "Request an endpoint's live route, to see whether it is ready.",
    description:
      "A 2xx answer makes it live, and anything else starting. It finds a server on your kernel's own loopback. A " +
      "port that the host allocated is also tried in the project's other kernels and on the host.",
    example: 'host.endpoints.probe("embedder")["ready"]',
    input: z.strictObject({ name }),
    output: z.object({
      name: z.string(),
      url: z.string(),
      ready: z.boolean(),
      status: Status,
      detail: z.string().describe('The HTTP status, or why there was none.'),
    }),
    policy: { ...named, effect: 'network' },
  }),
}

export type Registration = z.output<typeof methods.register.input>
