import { workspaceFiles } from 'labhost/plugins/files/contract'
import { kernels } from 'labhost/plugins/kernel/contract'
import { provenance } from 'labhost/plugins/provenance/contract'
import { queryTables } from './contract.ts'

export const needs = { files: workspaceFiles, kernels, provenance, queryTables }
