# Further operations for ../connectors/uniprot.ts.
id: uniprot
base: https://rest.uniprot.org
operations:
  map_to_uniprot:
    summary: Map the ids of another database, such as RefSeq accessions, to UniProt entries.
    keywords: convert identifier
    input:
      ids: &ids { help: The ids., type: list }
      source: { help: "Such as RefSeq_Protein, Ensembl, GeneID, PDB or Gene_Name.", default: UniProtKB_AC-ID }
      organism_id: { help: For Gene_Name., type: integer, optional: true }
    batch: 10000
    steps:
      job:
        {
          url: /idmapping/run,
          form: { from: "${source}", to: UniProtKB, ids: "${ids}", taxId: "${organism_id}" },
          value: jobId,
        }
      # A job that has finished leads to its first results.
      finished: &finished
        url: /idmapping/status/${job}
        until: "!contains(['NEW', 'QUEUED', 'RUNNING'], jobStatus)"
        refused: jobStatus == 'ERROR' && (errors[0].message || 'The job failed')
        value: "`true`"
    request:
      { url: "/idmapping/uniprotkb/results/${job}?format=tsv&fields=accession,id,gene_primary&size=500", format: tsv }
    paging: &paging { by: link, size: 500 }
    record: { id: Entry, title: '"Entry Name"', asked: From, optional: { gene: '"Gene Names (primary)"' } }
    probe: { input: { ids: [P99999] }, finds: P99999 }
  map_from_uniprot:
    summary: Map UniProt accessions to the ids of another database.
    keywords: convert identifier
    type: identifier
    link: https://www.uniprot.org/uniprotkb/${query}
    input: { ids: *ids, target: "Such as PDB, Ensembl, GeneID, RefSeq_Protein or ChEMBL." }
    batch: 10000
    steps:
      job: { url: /idmapping/run, form: { from: UniProtKB_AC-ID, to: "${target}", ids: "${ids}" }, value: jobId }
      finished: *finished
    request: { url: "/idmapping/results/${job}?format=tsv&size=500", format: tsv }
    paging: *paging
    record: { id: To, asked: From }
    probe: { input: { ids: [P99999], target: GeneID }, finds: "54205" }
