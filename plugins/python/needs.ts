import { environments } from 'labhost/plugins/environments/contract'
import { sandbox } from 'labhost/plugins/sandbox/contract'
import type { PluginContext } from '#sdk'
import { rSupport } from './contract.ts'
import type { Options } from './options.ts'

export const needs = { sandbox, environments, r: rSupport }

export type Context = PluginContext<Options, typeof needs>
