import { environments } from 'labhost/plugins/environments/contract'
import { sandbox } from 'labhost/plugins/sandbox/contract'
import type { PluginContext } from '#sdk'
import type { Options } from './options.ts'

export const needs = { sandbox, environments }

export type Context = PluginContext<Options, typeof needs>
