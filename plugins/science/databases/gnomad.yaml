# yaml-language-server: $schema=../connector.schema.json
id: gnomad
source: gnomAD
summary: Allele frequencies and constraint in human populations.
domain: variants
type: variant
licence: CC0 1.0
cite: "Chen S et al. A genomic mutational constraint map using variation in 76,156 human genomes. Nature (2024). doi:10.1038/s41586-023-06045-0"
base: https://gnomad.broadinstitute.org
rate: 0.16
link: https://gnomad.broadinstitute.org/variant/${id}?dataset=${dataset || 'gnomad_r4'}
operations:
  search:
    keywords: rsID alleles
    request:
      url: /api
      graphql: "query($q: String!) { variant_search(query: $q, dataset: gnomad_r4) { variant_id } }"
      variables: { q: "${query}" }
    rows: data.variant_search
    build: GRCh38
    record: { id: variant_id }
    probe: { input: { query: rs334 }, finds: 11-5227002-T-A }
  variant:
    summary: The allele frequency of a variant, overall and in each population.
    keywords: common rare MAF ancestry
    input:
      variant:
        {
          help: "As 7-140753336-A-T, on the data set's assembly. search finds it by rsID.",
          pattern: '(chr)?\w+[-:]\d+[-:][ACGT]+[-:][ACGT]+',
        }
      dataset:
        &dataset { help: "r4 is on GRCh38, and r2_1 on GRCh37.", choices: [gnomad_r4, gnomad_r2_1], default: gnomad_r4 }
    request:
      url: /api
      graphql: "query($id: String!, $set: DatasetId!) { variant(variantId: $id, dataset: $set) { variant_id rsids exome { ac an homozygote_count filters populations { id ac an } } genome { ac an homozygote_count filters populations { id ac an } } } }"
      variables: { id: "${replace(replace(upper(variant), 'CHR', ''), ':', '-')}", set: "${dataset}" }
      unknown: &unknown "match(errors[0].message, '^(Variant|Gene) not found')"
    rows: data.variant
    build: &build "${dataset == 'gnomad_r2_1' ? 'GRCh37' : 'GRCh38'}"
    record:
      id: variant_id
      fields: &counts
        frequency: "sum([exome, genome][].an) > `0` ? sum([exome, genome][].ac) / sum([exome, genome][].an) : null"
        allele_count: sum([exome, genome][].ac)
        allele_number: sum([exome, genome][].an)
      optional:
        rsids: rsids
        homozygotes: sum([exome, genome][].homozygote_count)
        exome_filters: exome.filters
        genome_filters: genome.filters
        exome_populations: table(exome.populations[?an > `0`].[id, ac / an])
        genome_populations: table(genome.populations[?an > `0`].[id, ac / an])
    probe: { input: { variant: 11-5227002-T-A }, finds: 11-5227002-T-A }
  constraint:
    summary: How intolerant a gene is to loss of function and to missense variants, as pLI, LOEUF and z.
    keywords: haploinsufficient
    type: gene
    link: https://gnomad.broadinstitute.org/gene/${id}
    input: { gene: A symbol. }
    request:
      url: /api
      graphql: "query($gene: String!) { gene(gene_symbol: $gene, reference_genome: GRCh38) { gnomad_constraint { pLI oe_lof_upper mis_z } } }"
      variables: { gene: "${gene}" }
      unknown: *unknown
      none: "!errors && data.gene && !(data.gene.gnomad_constraint)"
    rows: data.gene.gnomad_constraint
    record: { id: $.gene, fields: { pli: pLI, loeuf: oe_lof_upper, missense_z: mis_z } }
    probe: { input: { gene: TP53 }, finds: TP53 }
  gene_variants:
    summary: Every variant in the exons of a gene, with its consequence and frequency.
    input: { gene: A symbol., dataset: *dataset }
    request:
      url: /api
      graphql: "query($gene: String!, $set: DatasetId!, $build: ReferenceGenomeId!) { gene(gene_symbol: $gene, reference_genome: $build) { variants(dataset: $set) { variant_id consequence hgvsp exome { ac an } genome { ac an } } } }"
      variables: { gene: "${gene}", set: "${dataset}", build: *build }
      unknown: *unknown
    rows: data.gene.variants
    build: *build
    record: { id: variant_id, fields: { <<: *counts, consequence: consequence }, optional: { protein_change: hgvsp } }
    probe: { input: { gene: HBB }, finds: 11-5227002-T-A }
