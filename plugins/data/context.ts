import { workspaceFiles } from 'labhost/plugins/files/contract'
import { kernels } from 'labhost/plugins/kernel/contract'
import { provenance } from 'labhost/plugins/provenance/contract'
import type { PluginContext } from '#sdk'
import { queryTables } from './contract.ts'
import type { Options } from './options.ts'
import type { Catalog } from './store/catalog.ts'

export const needs = { files: workspaceFiles, kernels, provenance, queryTables }

export interface Context extends PluginContext<Options, typeof needs> {
  catalog: Catalog
}
