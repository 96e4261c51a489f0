# yaml-language-server: $schema=../connector.schema.json
id: gprofiler
source: g:Profiler
summary: Functional enrichment of gene lists, and conversion of ids between databases and species.
domain: pathways
type: gene
licence: Free to reuse with credit, under the terms of each annotation source
cite: "Kolberg L et al. g:Profiler (2023 update). Nucleic Acids Res (2023). doi:10.1093/nar/gkad347"
base: https://biit.cs.ut.ee/gprofiler/api
rate: 1
release: meta.version
link: https://biit.cs.ut.ee/gprofiler/convert?query=${id}
operations:
  enrich:
    summary: The pathways and GO terms that are enriched in a list of genes. Its p values are corrected already.
    keywords: enrichment over-representation set
    type: term
    link: https://biit.cs.ut.ee/gprofiler/gost?query=${id}
    input:
      genes: &genes { help: Symbols or ids., type: list }
      organism: &organism { help: Such as hsapiens or mmusculus., default: hsapiens }
      sources: { help: "Such as GO:BP, KEGG or REAC. Default: all.", type: list, optional: true }
      background:
        {
          help: "The genes that could have been in the list. Default: all that are annotated.",
          type: list,
          optional: true,
        }
      threshold: { help: For the corrected p value., type: number, default: 0.05 }
    request:
      url: /gost/profile/
      json:
        query: ${genes}
        organism: ${organism}
        sources: ${sources}
        background: ${background}
        domain_scope: "${background ? 'custom' : 'annotated'}"
        user_threshold: ${threshold}
        no_evidences: true
    rows: result
    # A name that fits several genes is left out, too.
    unmapped: "[meta.genes_metadata.failed, keys(meta.genes_metadata.ambiguous)][]"
    record:
      id: native
      title: name
      fields:
        {
          source: source,
          p_adjusted: p_value,
          overlap: intersection_size,
          term_size: term_size,
          query_size: query_size,
        }
    probe: { input: { genes: [TP53, MDM2, ATM, CHEK2, CDKN1A] }, finds: "KEGG:04115" }
  convert:
    summary: Convert gene symbols or ids to those of another database.
    keywords: map identifier Ensembl Entrez probe
    input: { genes: *genes, target: { help: Such as ENSG or ENTREZGENE_ACC., default: ENSG }, organism: *organism }
    batch: 5000
    request: { url: /convert/convert/, json: { query: "${genes}", organism: "${organism}", target: "${target}" } }
    rows: result[?converted != 'None']
    record: { id: converted, title: name, asked: incoming, fields: { description: description } }
    probe: { input: { genes: [TP53] }, finds: ENSG00000141510 }
  orthologs:
    summary: The orthologues of many genes in another species, such as mouse for human.
    input: { genes: *genes, target: { help: The other species., default: mmusculus }, organism: *organism }
    batch: 5000
    request: { url: /orth/orth/, json: { query: "${genes}", organism: "${organism}", target: "${target}" } }
    rows: "result[?ortholog_ensg && !contains(['N/A', 'None'], ortholog_ensg)]"
    record: { id: ortholog_ensg, title: name, asked: incoming, fields: { description: description } }
    probe: { input: { genes: [TP53] }, finds: ENSMUSG00000059552 }
