import { defineConfig } from 'labhost'
import { bundled } from 'labhost/plugins'

export default defineConfig({
  // The whole list, apart from the kernel. Add your own after the bundled ones.
  plugins: [...bundled],
  // Each plugin's options, under its id. For example: kernel: { python: '.venv/bin/python' }
  options: {},
})
