# yaml-language-server: $schema=../connector.schema.json
id: interpro
source: InterPro
summary: Protein families, domains and sites. A query is words.
domain: proteins
type: entry
licence: CC0 1.0
cite: "Blum M et al. InterPro: the protein sequence classification resource in 2025. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1082"
base: https://www.ebi.ac.uk/interpro/api
rate: 5
refused: detail || Error
release: $.headers."interpro-version"
link: https://www.ebi.ac.uk/interpro/entry/InterPro/${id}/
ids: { pattern: 'IPR\d{6}', case: upper }
operations:
  search:
    keywords: family Pfam
    request: { url: /entry/interpro/, query: { search: "${query}", page_size: "${page.size}" }, none: 204 }
    paging: &paging { by: link, size: 200, total: count, next: next }
    rows: results
    record: { id: metadata.accession, title: metadata.name, fields: { kind: metadata.type } }
    probe: { input: { query: Kringle }, finds: IPR000001 }
  fetch:
    request: { url: "/entry/interpro/${id}", none: 204 }
    rows: metadata
    record:
      id: accession
      title: name.name
      fields: { kind: type, description: "join(' ', description[].text)", signatures: "member_databases.*.keys(@)[]" }
      optional: { go_terms: "go_terms[].identifier" }
    probe: { finds: IPR000001 }
  domains:
    summary: The domains, families and sites that a protein contains, with where each lies.
    keywords: Pfam architecture
    input: { accession: A UniProt accession. }
    request:
      {
        url: "/entry/interpro/protein/uniprot/${upper(accession)}/",
        query: { page_size: "${page.size}" },
        unknown: 204,
      }
    paging: *paging
    rows: results
    record:
      id: metadata.accession
      title: metadata.name
      fields: { kind: metadata.type, locations: "proteins[].entry_protein_locations[].fragments[].[start, end]" }
    probe: { input: { accession: P00747 }, finds: IPR000001 }
  proteins:
    summary: The reviewed proteins that have a domain or belong to a family.
    type: protein
    link: https://www.uniprot.org/uniprotkb/${id}
    input: { entry: { help: Such as IPR000001., pattern: 'IPR\d{6}' } }
    request:
      { url: "/protein/reviewed/entry/interpro/${upper(entry)}/", query: { page_size: "${page.size}" }, unknown: 204 }
    paging: *paging
    rows: results
    record:
      {
        id: metadata.accession,
        title: metadata.name,
        fields: { organism: metadata.source_organism.scientificName, length: metadata.length },
      }
    probe: { input: { entry: IPR000001 }, finds: "*" }
