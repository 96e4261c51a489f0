// Which operation reads each recorded response of the corpus. The corpus suite holds this to be true.

export interface Reading {
  /** DATABASE/OPERATION. */
  operation: string
  /** Where the recording answers another request than the operation's last. The rest get fixtures. */
  endpoint?: string
  /** Default: that of the probe. */
  input?: object
  /** Default: those that the corpus expects. */
  ids?: string[]
  /** In place of `ids` and `title`, where the records are parts of what the corpus names. */
  count?: number
  /** Default: the first title that the corpus expects. */
  title?: RegExp
  /** An id to replace, where a synthetic answer has to follow the recorded one. */
  inFixtures?: [from: string, to: string]
  /** What the first record's attributes hold. */
  first?: object
  /** What else the result holds. */
  result?: object
  error?: [code: string, reason: RegExp]
}

const search = (database: string, more: object = {}): Reading => ({
  operation: `${database}/search`,
  input: { query: 'recorded' },
  ...more,
})
const fetch = (database: string, ids: string[], more: object = {}): Reading => ({
  operation: `${database}/fetch`,
  input: { ids },
  ...more,
})
const run = (operation: string, input?: object, more: object = {}): Reading => ({ operation, input, ...more })

const rsids = ['rs334', 'rs3216883', 'rs11273140', 'rs2000000000']

export const readings: [recording: string, Reading][] = [
  ['alphafold/prediction_p05067_isoforms.json', run('alphafold/models', { accession: 'P05067' })],
  [
    'alphafold/prediction_p05067_isoforms.json',
    fetch('alphafold', ['P05067'], { ids: ['P05067'], first: { model: 'AF-P05067-F1', end: 770 } }),
  ],
  ['alphafold/prediction_p00533.json', fetch('alphafold', ['P00533'], { ids: ['P00533'] })],
  ['alphafold/prediction_p00533.json', run('alphafold/confidence', undefined, { first: { mean_plddt: 75.94 } })],
  ['biorxiv/interval_page1.json', run('biorxiv/posted')],
  ['biorxiv/no_posts_found.json', run('biorxiv/posted')],
  ['biorxiv/no_posts_found.json', fetch('biorxiv', ['10.1101/000000'])],
  [
    'cbioportal/mutation_counts_nf1.json',
    run('cbioportal/mutation_counts', undefined, { first: { samples: { mutated: 591 } } }),
  ],
  ['cbioportal/patient_samples_2016.json', run('cbioportal/samples')],
  ['chembl-more/mechanism_by_molecule.json', run('chembl/mechanisms')],
  ['crossref/search_page1.json', search('crossref')],
  ['crossref/search_page2.json', search('crossref')],
  ['crossref/search_empty.json', search('crossref')],
  ['crossref/work_by_doi.json', fetch('crossref', ['10.1371/journal.pone.0020476'])],
  ['crossref/work_by_doi.json', run('crossref/references', undefined, { count: 54 })],
  [
    'crossref/work_not_found_404.txt',
    fetch('crossref', ['10.1371/notarealdoi'], { result: { missing: ['10.1371/notarealdoi'] } }),
  ],
  [
    'dbsnp/esummary_merged_and_unknown.json',
    fetch('dbsnp', rsids, { ids: ['rs334', 'rs3051860'], result: { missing: rsids.slice(2), genome_build: 'GRCh38' } }),
  ],
  [
    'dbsnp/esummary_merged_and_unknown.json',
    run(
      'dbsnp/positions',
      { rsids },
      {
        ids: ['rs334', 'rs3051860'],
        first: { grch38: '11:5227002', grch37: '11:5248232' },
        result: { unmapped: rsids.slice(2) },
      },
    ),
  ],
  ['ena/search_run.json', fetch('ena', ['DRR002116'])],
  ['ena/search_run.json', search('ena')],
  ['ena/search_run.json', run('ena/runs')],
  ['ena/filereport_run.tsv', run('ena/files')],
  [
    'ensembl-more/vep_egfr_l858r.json',
    run('ensembl/vep', undefined, {
      count: 13,
      first: { canonical: true, polyphen: 'probably_damaging', position: '7:55191822' },
      result: { genome_build: 'GRCh38' },
    }),
  ],
  ['ensembl-more/sequence_cds.json', run('ensembl/sequence')],
  ['ensembl-more/xrefs_id_plant.json', run('ensembl/xrefs')],
  ['europepmc/search_page1.json', search('europepmc')],
  ['europepmc/search_empty.json', search('europepmc')],
  ['europepmc/search_by_pmid.json', fetch('europepmc', ['20516115'])],
  [
    'europepmc/error_not_open_access.xml',
    run('europepmc/full_text', undefined, { error: ['upstream_error', /not open access/] }),
  ],
  ['europepmc/citations_page2.json', run('europepmc/citations')],
  ['gbif/species_match_v2.json', run('gbif/match_names')],
  ['gbif/occurrence_search_page1.json', run('gbif/occurrences')],
  ['gbif/species_search_later_page.json', search('gbif')],
  ['gbif/species_search_empty.json', search('gbif')],
  ['gbif/rate_limited_429.json', run('gbif/occurrences', undefined, { error: ['rate_limited', /429/] })],
  ['geo/esearch_gse93374.json', search('geo', { ids: ['GSE93374'] })],
  ['geo/esummary_gse93374.json', fetch('geo', ['GSE93374'], { ids: ['GSE93374'] })],
  ['geo/esummary_gse93374.json', run('geo/samples', undefined, { count: 11 })],
  ['geo/esummary_gse93374.json', run('geo/raw_data', undefined, { count: 1, first: { sra: ['SRP096361'] } })],
  [
    'gnomad/gene_constraint_tp53.json',
    run('gnomad/constraint', undefined, { ids: ['TP53'], first: { loeuf: 0.4183620979251529 } }),
  ],
  [
    'gnomad/variants_partial_error.json',
    run('gnomad/variant', undefined, { error: ['upstream_error', /Multiple variants found/] }),
  ],
  [
    'gnomad/variant_filtered.json',
    run(
      'gnomad/variant',
      { variant: '7-140753125-T-C' },
      { first: { allele_count: 4, exome_filters: ['AC0'] }, result: { genome_build: 'GRCh38' } },
    ),
  ],
  ['gprofiler/gost_arabidopsis.json', run('gprofiler/enrich')],
  [
    'gprofiler/convert.json',
    run(
      'gprofiler/convert',
      { genes: ['TP53', 'P04637', 'ENSG00000141510', '9518', 'E2F1', 'ATP'] },
      { ids: ['TP53', 'TP53', 'TP53', 'GDF15', 'E2F1'], result: { unmapped: ['ATP'] } },
    ),
  ],
  [
    'gtex/gene_search_page1.json',
    search('gtex', { title: /^C-reactive protein pseudogene 1/, first: { symbol: 'CRPP1' } }),
  ],
  ['gtex/error_422_bad_page.json', search('gtex', { error: ['upstream_error', /greater than or equal to 0/] })],
  ['gwas/v2_associations_tcf7l2.json', run('gwas/associations', undefined, { first: { p_value: '3e-1315' } })],
  ['hgnc/fetch_tp53.json', fetch('hgnc', ['HGNC:11998'])],
  ['hgnc/fetch_tp53.json', run('hgnc/lookup', { value: 'TP53' })],
  ['hgnc/fetch_tp53.json', run('hgnc/check_symbols', undefined, { endpoint: 'check_symbols.approved' })],
  ['hgnc/fetch_empty.json', run('hgnc/lookup', { value: 'NOSUCH' }, { result: { unmapped: ['NOSUCH'] } })],
  [
    'hpa/gene_tp53.json',
    fetch('hpa', ['ENSG00000141510'], { title: /^Tumor protein p53$/, first: { symbol: 'TP53' } }),
  ],
  ['hpa/gene_tp53.json', run('hpa/expression')],
  ['hpa/gene_tp53.json', run('hpa/location')],
  ['interpro/entry_ipr000001.json', fetch('interpro', ['IPR000001'])],
  ['interpro/entry_not_found_204.txt', fetch('interpro', ['IPR999999'])],
  ['kegg/find_pathway.txt', search('kegg')],
  ['kegg/get_gene_tp53.txt', fetch('kegg', ['hsa:7157'], { ids: ['hsa:7157'] })],
  ['kegg/link_pathway.txt', run('kegg/link', { entries: ['ko:K00135'] })],
  ['mygene/query_braf.json', search('mygene')],
  ['mygene/query_alias_pdl1.json', search('mygene')],
  ['mygene/query_empty.json', search('mygene')],
  ['ncbigene/esummary_tp53.json', fetch('ncbigene', ['7157'])],
  [
    'ncbigene/esummary_tp53.json',
    run('ncbigene/location', undefined, { count: 27, first: { start: 7668402, end: 7687550, strand: -1 } }),
  ],
  ['ncbigene/esummary_empty.json', fetch('ncbigene', ['999999999'])],
  ['ncbiseq/efetch_protein.fasta', run('ncbiseq/sequences')],
  ['ncbiseq/efetch_nucleotide_range.fasta', run('ncbiseq/region')],
  [
    'ncbiseq/efetch_bad_id_400.txt',
    run('ncbiseq/sequences', { accessions: ['NM_9.9'] }, { error: ['upstream_error', /does not know the id NM_9\.9/] }),
  ],
  ['ncbiseq/esearch_protein.xml', run('ncbiseq/find_proteins')],
  [
    'ncbiseq/esummary_nucleotide.xml',
    fetch('ncbiseq', ['AY207443.1', 'AY205604.1'], { ids: ['AY207443.1', 'AY205604.1'] }),
  ],
  ['ols/search_diabetes.json', search('ols')],
  ['ols/search_empty.json', search('ols')],
  ['ols/term_children.json', run('ols/children')],
  ['openalex-more/cursor_page1.json', run('openalex/citations')],
  [
    'openalex-more/cursor_page2_empty.json',
    run('openalex/citations', undefined, { error: ['upstream_error', /counts more hits/] }),
  ],
  ['openfda/drugsfda_page1.json', search('openfda')],
  ['openfda/drugsfda_page2.json', fetch('openfda', ['NDA209637'])],
  ['openfda/no_matches_404.json', search('openfda')],
  ['openfda/error_500_bad_query.json', search('openfda', { error: ['upstream_error', /Lexical error/] })],
  ['openfda/event_count.json', run('openfda/adverse_events')],
  ['opentargets/target_diseases_tp53.json', run('opentargets/diseases')],
  [
    'opentargets/target_unknown_200.json',
    fetch('opentargets', ['ENSG00000000000'], { result: { missing: ['ENSG00000000000'] } }),
  ],
  ['optimade/structures_filter_page1.json', search('optimade', { title: /^Al3ClNa4O12Si3$/ })],
  ['optimade/structures_filter_page1.json', run('optimade/by_elements', undefined, { title: /^Al3ClNa4O12Si3$/ })],
  ['optimade/structure_single.json', fetch('optimade', ['1'], { title: /^ClNa$/ })],
  ['pubchem-more/properties_all.json', run('pubchem/properties', { cids: ['5564', '2244'] })],
  ['pubchem-more/synonyms_by_name.json', run('pubchem/synonyms')],
  ['quickgo/search_term.json', search('quickgo')],
  ['quickgo/annotations_page1.json', run('quickgo/annotations')],
  [
    'quickgo/terms_seven_ids.json',
    fetch('quickgo', ['GO:0004672', 'GO:0004674'], { ids: ['GO:0004672', 'GO:0004674'] }),
  ],
  ['reactome/query_m_phase.json', fetch('reactome', ['R-HSA-68886'])],
  ['reactome/search_mapk.json', search('reactome', { title: /^Signaling by MAPK mutants$/ })],
  ['string/partners_arabidopsis.json', run('string/partners')],
  ['string/network_braf.json', run('string/network')],
  ['taxonomy/esearch_name.xml', search('taxonomy', { inFixtures: ['9606', '315576'] })],
  ['taxonomy/esearch_empty.xml', search('taxonomy')],
  ['taxonomy/efetch_lineage.xml', fetch('taxonomy', ['2508041'])],
  ['taxonomy/efetch_lineage.xml', run('taxonomy/lineage', { taxon_id: '2508041' }, { count: 22 })],
  [
    'uniprot-more/idmapping_run.json',
    run('uniprot/map_to_uniprot', undefined, { endpoint: 'map_to_uniprot.job', ids: ['P99999'] }),
  ],
  [
    'uniprot-more/idmapping_results_page2.tsv',
    run('uniprot/map_to_uniprot', { ids: ['P99999', 'P12345'] }, { result: { unmapped: ['P99999'] } }),
  ],
  ['zenodo/search_page1.json', search('zenodo')],
  ['zenodo/search_empty_2022.json', search('zenodo')],
  ['zenodo/record_8173303.json', fetch('zenodo', ['8173303'])],
  ['zenodo/record_8173303.json', run('zenodo/files', undefined, { count: 1, first: { bytes: 13994803 } })],
]
