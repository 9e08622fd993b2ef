"""PyTorch's side: lae21's pix2pix and its step, in the faster of PyTorch's two memory formats."""

from functools import partial

import numpy as np
import side
import torch
from torch.nn import functional as f
from torch.utils.flop_counter import FlopCounterMode


def layer(weights, name, x, stride=2):
    kernel, bias = weights[f"{name}.kernel"], weights.get(f"{name}.bias")
    x = (f.conv_transpose2d if name.startswith("up") else f.conv2d)(x, kernel, bias, stride, 1)
    if (scale := weights.get(f"{name}_norm.scale")) is None:
        return x
    return f.group_norm(x, len(scale), scale, weights[f"{name}_norm.bias"])


def paint(weights, levels, x, dropout):
    skips = []
    for level in range(levels):
        skips.append(x := layer(weights, f"down{level}", f.leaky_relu(x, 0.2) if level else x))
    for level in reversed(range(1, levels)):
        x = layer(weights, f"up{level}", f.relu(x))
        x = torch.cat([f.dropout(x, dropout) if level >= levels - 3 else x, skips[level - 1]], 1)
    return torch.tanh(layer(weights, "up0", f.relu(x)))


def judge(weights, laes, maps):
    x = torch.cat([laes, maps], 1)
    for level, stride in enumerate((2, 2, 2, 1)):
        x = f.leaky_relu(layer(weights, f"down{level}", x, stride), 0.2)
    return layer(weights, "verdict", x, 1)


def weights_of(stored, network, layout):
    weights = {}
    for path in (path for path in stored if path.startswith(network)):
        name, array = path.partition(".")[2], torch.from_numpy(stored[path])
        if array.ndim == 4:
            order = (0, 3, 1, 2) if name.startswith("up") else (3, 2, 0, 1)
            array = array.permute(order).clone(memory_format=layout)
        weights[name] = array.requires_grad_()
    return weights


def step_in(layout, size, folder):
    (pixels, levels, _, _, batch), stored = side.SIZES[size], np.load(folder / f"{size}.npz")
    painter, critic = (weights_of(stored, name, layout) for name in ("generator", "discriminator"))
    adams = [torch.optim.Adam(w.values(), 2e-4, fused=True) for w in (painter, critic)]
    laes = torch.from_numpy(stored["laes"]).permute(0, 3, 1, 2)
    values = judge(critic, laes, paint(painter, levels, laes, 0)).detach().numpy().ravel()
    laes, truth = (torch.rand(batch, 1, pixels, pixels).to(memory_format=layout) for _ in "ab")

    def update(adam, weights, loss):
        adam.zero_grad()
        loss.backward(inputs=list(weights.values()))
        adam.step()

    def once():
        fake = paint(painter, levels, laes, 0.5)
        real, false = judge(critic, laes, truth), judge(critic, laes, fake.detach())
        update(adams[1], critic, (f.softplus(-real) + f.softplus(false)).mean())
        gan = f.softplus(-judge(critic, laes, fake)).mean()
        update(adams[0], painter, gan + 100 * f.l1_loss(fake, truth))

    times = side.timed(once, 200 if size == "default" else 5)[1]
    with FlopCounterMode(display=False) as counter:
        once()
    name = f"PyTorch {torch.__version__}"
    return times | {"name": name, "values": values, "flops": counter.get_total_flops()}


def step(size, folder):
    torch.set_num_threads(side.threads())
    each = (step_in(form, size, folder) for form in (torch.contiguous_format, torch.channels_last))
    return min(each, key=lambda found: found["seconds"])


if __name__ == "__main__":
    side.serve({size: partial(step, size) for size in side.SIZES})
