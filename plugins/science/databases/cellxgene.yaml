# yaml-language-server: $schema=../connector.schema.json
id: cellxgene
source: CZ CELLxGENE Discover
summary: Collections of single-cell data. A query is a phrase in a collection's name or description.
domain: expression
type: collection
licence: CC BY 4.0
cite: "CZI Cell Science Program et al. CZ CELLxGENE Discover. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1142"
base: https://api.cellxgene.cziscience.com/curation/v1
rate: 1
refused: status && detail
link: https://cellxgene.cziscience.com/collections/${collection || id}
ids: { pattern: "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", case: lower }
operations:
  # The service has no search, so these read its whole list, which is some megabytes.
  search:
    keywords: atlas scRNA-seq
    request: { url: /collections }
    rows: "[?contains(lower(join(' ', [name, description]) || ''), lower($.query))]"
    record: &collection
      id: collection_id
      title: name
      fields: { description: description, datasets: length(datasets), published: published_at }
      optional: { doi: doi }
    probe: { input: { query: Tabula Sapiens }, finds: e5f58829-1a66-40b5-a624-9046778e74f5 }
  fetch:
    request: { url: "/collections/${id}", none: 404 }
    record: *collection
    probe: { finds: e5f58829-1a66-40b5-a624-9046778e74f5 }
  datasets:
    summary: The single-cell RNA-seq data sets of a tissue, a disease or a cell type, with where to download each .h5ad.
    keywords: scRNA-seq datasets atlas AnnData
    type: dataset
    input:
      tissue: { help: "A part of its name, such as lung.", optional: true }
      disease: { help: A part of its name., optional: true }
      cell_type: { help: A part of its name., optional: true }
      organism: { help: A scientific name., default: Homo sapiens }
    request: { url: /datasets }
    rows: >-
      [?contains(lower(join('|', organism[].label) || ''), lower($.organism))
      && contains(lower(join('|', tissue[].label) || ''), lower($.tissue || ''))
      && contains(lower(join('|', disease[].label) || ''), lower($.disease || ''))
      && contains(lower(join('|', cell_type[].label) || ''), lower($.cell_type || ''))]
    record: &dataset
      id: dataset_id
      title: title
      fields:
        collection: collection_id || $.collection
        cells: cell_count
        tissues: tissue[].label
        diseases: disease[].label
        assays: assay[].label
        h5ad_url: assets[?filetype == 'H5AD'].url | [0]
        bytes: assets[?filetype == 'H5AD'].filesize | [0]
    probe: { input: { tissue: lung }, finds: "*" }
  collection_datasets:
    summary: The data sets of one collection.
    type: dataset
    input: { collection: Its id. }
    request: { url: "/collections/${collection}", unknown: 404 }
    rows: datasets
    record: *dataset
    probe: { input: { collection: e5f58829-1a66-40b5-a624-9046778e74f5 }, finds: "*" }
