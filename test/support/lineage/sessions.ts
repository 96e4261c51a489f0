import { throughFiles } from './files.ts'
import { throughLibraries } from './libraries.ts'
import { throughVariables } from './variables.ts'

export const sessions = Object.entries({ ...throughVariables, ...throughLibraries, ...throughFiles })
