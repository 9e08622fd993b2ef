# One 480 Mpc box with the default's cells and pixels, for lowest_modes.py.
models: [Sh2]
methods: []
simulation: {box_mpc: 480, cells: 192}
boxes: {train: 1}
maps: {pixels: 192, split: axes, train: 96, validation: 12, test: 48}
