# The default run with the paper's galaxies, surveys and wholly neutral cells.

surveys: [deep, ud]
normalisation: {partial_cells: false}
galaxies: {model: paper}
boxes: {test: 6}
maps: {test: 288}
