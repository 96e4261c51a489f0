import { defineMethod, z } from '#sdk'

const mebibytes = z.int().nullable()

const Device = z.object({
  index: z.int(),
  name: z.string().nullable(),
  uuid: z.string().nullable(),
  memory_total_mib: mebibytes,
  driver_version: z.string().nullable(),
  mig_instances: z.array(
    z.object({ index: z.int(), gpu_instance_id: z.int().nullable(), memory_total_mib: mebibytes }),
  ),
})
export type Device = z.output<typeof Device>

export const methods = {
  status: defineMethod({
    name: 'accelerator_status',
    summary: "The host machine's GPUs and container runtimes, and the SSH targets that work could go to.",
    description: 'It chooses nothing and contacts no target. A GPU does not mean that any model is installed or ready.',
    example: 'host.accelerator_status()["local"]["devices"]',
    output: z.object({
      local: z.object({
        available: z.boolean(),
        gpu_count: z.int(),
        devices: z.array(Device),
        container_runtimes: z.array(z.string()),
        probe_error: z.string().nullable(),
      }),
      ssh_remote: z.object({
        configured: z.boolean(),
        hosts: z.array(z.object({ alias: z.string(), reachable: z.null() })),
      }),
      candidate_routes: z.array(z.string()).describe('"local" if it has a GPU, then "ssh:ALIAS" for each target.'),
      selection_required: z.boolean(),
      selected_route: z.null(),
    }),
    policy: { effect: 'read', default: 'allow', group: 'remote', taped: true },
  }),
}
