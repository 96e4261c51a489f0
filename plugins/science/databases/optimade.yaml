# yaml-language-server: $schema=../connector.schema.json
id: optimade
source: Materials Project, through OPTIMADE
summary: Crystal structures of materials. A query is an OPTIMADE filter, such as elements HAS ALL "Si","O" AND nelements=2.
domain: materials
type: structure
licence: CC BY 4.0
cite: "Andersen CW et al. OPTIMADE. Sci Data (2021). doi:10.1038/s41597-021-00974-z; Jain A et al. APL Mater (2013). doi:10.1063/1.4812323"
base: https://optimade.materialsproject.org/v1
refused: "!data && (errors[0].detail || errors[0].title)"
link: https://materialsproject.org/materials/${id}
ids: { pattern: '[\w-]{1,100}' }
operations:
  search:
    keywords: crystal inorganic
    request: { url: /structures, query: { filter: "${query}", page_limit: "${page.size}" } }
    paging: &paging { by: link, size: 100, total: meta.data_returned, next: links.next.href || links.next }
    rows: data
    record: &structure
      id: id
      title: attributes.chemical_formula_reduced
      fields:
        &cell { elements: attributes.elements, sites: attributes.nsites, lattice_vectors: attributes.lattice_vectors }
    probe: { input: { query: 'chemical_formula_reduced="Si" AND nsites=2' }, finds: "*" }
  fetch:
    keywords: crystal atoms positions
    request: { url: "/structures/${id}", none: "errors[0].status == '404' || meta.data_returned == `0`" }
    rows: data
    record:
      <<: *structure
      fields:
        { <<: *cell, species_at_sites: attributes.species_at_sites, positions: attributes.cartesian_site_positions }
    probe: { finds: mp-149 }
  by_elements:
    summary: The crystal structures that contain some elements.
    keywords: composition compound oxide alloy
    input:
      elements: { help: Such as Si and O., type: list, pattern: "[a-z]{1,2}" }
      only: { help: They hold no other element., type: boolean, default: false }
    request:
      url: /structures
      query:
        filter: "elements HAS ALL ${elements[].quote(concat(upper(@[:1]), lower(@[1:])))}${only ? concat(' AND nelements=', length(elements)) : ' '}"
        page_limit: ${page.size}
    paging: *paging
    rows: data
    record: *structure
    probe: { input: { elements: [Si, O], only: true }, finds: "*" }
  by_formula:
    summary: The crystal structures that have a formula.
    keywords: polymorphs
    input: { formula: { help: "Reduced, with its elements in alphabetical order, as O2Si.", pattern: "[a-z0-9]+" } }
    request:
      { url: /structures, query: { filter: "chemical_formula_reduced=${quote(formula)}", page_limit: "${page.size}" } }
    paging: *paging
    rows: data
    record: *structure
    probe: { input: { formula: O2Si }, finds: "*" }
