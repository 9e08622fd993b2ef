# All 14 datasets and their x_HI maps, from 128³ boxes. A run that is stopped resumes.

models: [H1, H2, H3, Sl2, Sl3, Sh2, Sh3]
x_hi_maps: all

simulation: {cells: 128}
