import { contribute } from '#sdk'
import { mcpConnectors } from './contract.ts'

const key = 'secret://VOLCENGINE_DATAPRO_KEY'

export const datapro = contribute(mcpConnectors, {
  id: 'volcengine-datapro',
  value: {
    server: {
      name: 'Volcengine DataPro',
      description: "Searches Volcengine's professional data sets.",
      url: 'https://datapro.hqd.cn-beijing.volces.com/mcp',
      headers: { 'X-Agent-Plan-Key': key },
      requires: [key],
      saveCalls: true,
      tools: [
        {
          name: 'dataPro_search',
          description: 'Search the data sets in plain language.',
          inputSchema: {
            type: 'object',
            properties: { query: { type: 'string', pattern: '\\S', maxLength: 10_000 } },
            required: ['query'],
            additionalProperties: false,
          },
        },
      ],
    },
  },
})
