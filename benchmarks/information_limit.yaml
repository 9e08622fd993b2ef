# Twice the training boxes and twice the width, on the same test boxes. Compare the posterior's r in
# results/scores with that of a default run:
#   ./run snakemake --cores all -d limit scores --configfile benchmarks/information_limit.yaml
surveys: [deep]
methods: [posterior]
x_hi_maps: none
all_models: {models: []}
boxes: {train: 32}
maps: {train: 1536}
posterior: {width: 32, epochs: 8}
