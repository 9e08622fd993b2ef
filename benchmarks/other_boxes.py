"""A run's networks on the test maps of another dataset, such as one of imported boxes.

./run python benchmarks/other_boxes.py results/datasets/Mine-deep.h5 results/networks/*-deep/*.h5
"""

import sys

import lae21
from lae21.formats import products
from lae21.maps.dataset import Dataset
from lae21.maps.statistics import estimate, groups_of, pearson

data = products.load(sys.argv[1], Dataset, train=None, validation=None)
test, groups = data.test, groups_of(data.test, data.domain)
print(f"{len(set(test.box))} boxes, x_HI {test.neutral_fraction.mean():.2f}, ", end="")
print(f"{test.survey.counts.sum() / len(test.box):.0f} LAEs per map")
networks = {path: lae21.load_network(path) for path in sys.argv[2:]}
r = {path: pearson(n.predict(test.survey), test.brightness_mk) for path, n in networks.items()}
best = max((path for path in r if networks[path].method == "wiener"), key=lambda p: r[p].mean())
for path in r:
    own, gain = estimate(groups, r[path]), estimate(groups, r[path] - r[best])
    print(f"{path}: r = {own.value:.3f} ± {own.error:.3f}, ", end="")
    print(f"{gain.value:+.3f} ± {gain.error:.3f} beside the best Wiener filter")
