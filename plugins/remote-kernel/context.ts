import type { RemoteOptions } from 'labhost/plugins/remote-compute/contract'
import { sandbox } from 'labhost/plugins/sandbox/contract'
import type { PluginContext, z } from '#sdk'

export const needs = { sandbox }

export type Context = PluginContext<z.output<typeof RemoteOptions>, typeof needs>
