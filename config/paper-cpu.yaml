# The paper's grids, galaxies, split and network, for two models and without its search.

models: [H2, Sh2]
surveys: [deep]
methods: [pix2pix]
x_hi_maps: none
all_models: {models: []}

simulation: {cells: 256}
boxes: {train: 1, validation: 0, test: 0}
excursion: {draws_per_box: 20}
normalisation: {partial_cells: false}
galaxies: {model: paper}
luminosities: {f_alpha: 0.3}
maps: {pixels: 256, split: axes, train: 500, validation: 50, test: 100}

pix2pix:
  l1_weight: 100
  levels: 8
  generator_filters: 32
  discriminator_filters: 32
  batch: 1
  learning_rate: 2e-4
  beta_1: 0.5
  epochs: 6
  averaging_steps: 1
  keep: last
  brightness_scale_mk: 20
