# yaml-language-server: $schema=../connector.schema.json
id: kegg
source: KEGG
summary: Pathways, genes, compounds and drugs. A query is words. Use outside academia needs a licence from KEGG.
domain: pathways
type: entry
licence: Copyright Kanehisa Laboratories; free for academic use only
cite: "Kanehisa M, Goto S. KEGG: Kyoto Encyclopedia of Genes and Genomes. Nucleic Acids Res (2000). doi:10.1093/nar/28.1.27"
flag: kegg
base: https://rest.kegg.jp
rate: 3
link: https://www.kegg.jp/entry/${id}
ids: { pattern: '(?:path:|cpd:|ko:|dr:)?([a-z]{1,4}\d{5}|[a-z]{3,4}:[\w.-]+)' }
operations:
  search:
    input:
      {
        database:
          &database {
            help: "Such as pathway, compound, drug, ko, or an organism's code.",
            pattern: '\w+',
            default: pathway,
          },
      }
    request: &table { url: "/find/${database}/${query}", format: tsv, columns: [id, name] }
    record: { id: id, title: name }
    probe: { input: { query: MAPK signaling pathway }, finds: map04010 }
  fetch:
    request: { url: "/get/${id}", format: flat, none: 404 }
    record:
      id: $.id
      title: NAME[0]
      fields: { kind: "match(ENTRY[0], '^\\S+\\s+(\\S+)')" }
      optional:
        {
          symbols: "split(SYMBOL[0], ',')",
          description: "join(' ', DESCRIPTION)",
          pathways: PATHWAY,
          diseases: DISEASE,
          links: DBLINKS,
        }
    probe: { finds: "hsa:7157" }
  link:
    summary: The entries of one database that are linked to some others, such as the pathways of genes, or the genes of a pathway.
    input: { entries: &entries { help: "Such as hsa:7157 or K00135.", type: list }, database: *database }
    batch: 10
    request: { <<: *table, url: "/link/${database}/${join('+', entries)}", columns: [given, id] }
    record: { id: id, fields: { entry: given } }
    unmapped: &unmapped without($.entries, [].[given, match(given, ':(.*)')][])
    probe: { input: { entries: ["hsa:7157"] }, finds: "path:hsa04115" }
  convert:
    summary: Convert between KEGG's ids of genes and those of NCBI or UniProt.
    input:
      {
        entries: { <<: *entries, help: "Such as hsa:7157 or ncbi-geneid:7157." },
        target: "An organism's code, ncbi-geneid or uniprot.",
      }
    batch: 10
    request: { <<: *table, url: "/conv/${target}/${join('+', entries)}", columns: [given, id] }
    record: { id: id, fields: { entry: given } }
    unmapped: *unmapped
    probe: { input: { entries: ["hsa:7157"], target: ncbi-geneid }, finds: "ncbi-geneid:7157" }
