# yaml-language-server: $schema=../connector.schema.json
id: mygene
source: MyGene.info
summary: Genes, with their ids in other databases. A query is a symbol, words, or syntax such as alias:PDL1.
domain: genomics
type: gene
licence: The terms of each upstream source
cite: "Xin J et al. High-performance web services for querying gene and variant annotation. Genome Biol (2016). doi:10.1186/s13059-016-0953-9"
base: https://mygene.info/v3
rate: 5
refused: success == `false` && error
link: https://mygene.info/v3/gene/${id}
ids: { pattern: '[1-9]\d{0,9}|ENS[A-Z]*G\d{11}', case: upper }
operations:
  search:
    input: { species: &species { help: A common name or an NCBI taxon id., default: human } }
    request:
      url: /query
      query:
        {
          q: "${query}",
          species: "${species}",
          fields: &fields "symbol,name,alias,taxid,type_of_gene,entrezgene,ensembl.gene,uniprot.Swiss-Prot",
          from: "${page.offset}",
          size: "${page.size}",
        }
    paging: { by: offset, size: 500, total: total, reach: 10000 }
    rows: hits
    # Many fields are one value for one gene, and a list for the next.
    record: &gene
      id: _id
      title: name
      aliases: query
      fields: &ids { symbol: symbol, entrez: entrezgene, ensembl: "list(ensembl)[].gene", gene_type: type_of_gene }
      optional: &more { uniprot: 'list(uniprot."Swiss-Prot")', aliases: list(alias) }
    probe: { input: { query: "symbol:BRAF" }, finds: "673" }
  fetch:
    batch: 1000
    request: { url: /gene, form: { ids: "${ids}", fields: *fields } }
    rows: &found "[?!notfound]"
    record: *gene
    probe: { finds: "673" }
  map_ids:
    summary: Map many gene symbols or ids at once, to Entrez, Ensembl and UniProt ids.
    keywords: convert translate identifier
    input:
      ids: { help: The symbols or ids., type: list }
      scopes:
        {
          help: What they are. Add alias to match former symbols too.,
          type: list,
          default: [symbol, entrezgene, ensembl.gene, uniprot],
        }
      species: *species
    batch: 1000
    request: { url: /query, json: { q: "${ids}", scopes: "${scopes}", species: "${species}", fields: *fields } }
    rows: *found
    warn: "length([?!notfound]) > length(unique([?!notfound].query)) && 'Some ids match several genes, and have a record for each.'"
    record: { id: _id, title: name, asked: query, fields: *ids, optional: *more }
    probe: { input: { ids: [BRAF] }, finds: "673" }
  homologs:
    summary: A gene's homologs in model organisms, from HomoloGene.
    input: { gene_id: An Entrez or Ensembl id. }
    request: { url: "/gene/${gene_id}?fields=homologene", unknown: 404, none: _id && !homologene }
    rows: homologene.genes
    record: { id: "[1]", fields: { taxon_id: "[0]" } }
    probe: { input: { gene_id: "673" }, finds: "109880" }
