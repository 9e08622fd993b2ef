# The settings of Yoshiura et al. 2021, as far as its text gives them. It needs a GPU cluster:
#   ./run snakemake --profile workflow/profiles/slurm --configfile config/paper.yaml

models: [H1, H2, H3, Sl2, Sl3, Sh2, Sh3]
surveys: [deep, ud]
methods: [pix2pix]
x_hi_maps: all

simulation: {cells: 256}
boxes: {train: 1, validation: 0, test: 0}
excursion: {draws_per_box: 20}
normalisation: {partial_cells: false}
galaxies: {model: paper}
luminosities: {f_alpha: 0.3}
maps: {pixels: 256, split: axes, train: 500, validation: 50, test: 100}

# pix2pix's own defaults. The search's winner replaces the first seven.
pix2pix:
  l1_weight: 100
  levels: 8
  generator_filters: 64
  discriminator_filters: 64
  batch: 1
  learning_rate: 2e-4
  beta_1: 0.5
  epochs: 500
  averaging_steps: 1
  keep: last
  brightness_scale_mk: 20

overrides:
  H1: {pix2pix: {l1_weight: 100}}

search:
  use_winner: true
  rank_by: r
  random_sets: 100
  refine_from: 20
  refined_sets: 50
  finalists: 5
  validation_sets: 10
  l1_weight: [1, 1000]
  levels: [5, 8]
  generator_filters: [16, 128]
  discriminator_filters: [16, 128]
  batch: [1, 16]
  learning_rate: [2e-5, 2e-3]
  beta_1: [0.1, 0.9]

hardware: {device: gpu, threads: 4}
