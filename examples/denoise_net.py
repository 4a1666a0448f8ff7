"""A small PyTorch network as a step of a chain.

    tileloupe image.tif --kernel examples/denoise_net.py

It has no file of weights, so it trains for a moment when it is loaded. For a model of your own,
replace `trained_network` with `torch.load` or the like, and set `reach` to its receptive radius.
"""

from itertools import pairwise

import torch
from torch import nn

import tileloupe

LAYERS = 4


def trained_network():
    """It learns to find the noise in smooth random pictures."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        widths, layers = [1, *[12] * (LAYERS - 1), 1], []
        for given, made in pairwise(widths):
            layers += [nn.Conv2d(given, made, 3, padding=1, padding_mode="replicate"), nn.ReLU()]
        network = nn.Sequential(*layers[:-1])
        optimiser = torch.optim.Adam(network.parameters(), 0.005)
        for _ in range(300):
            clean = nn.functional.interpolate(torch.rand(4, 1, 3, 3), size=24, mode="bicubic")
            noise = 0.05 * torch.randn_like(clean)
            optimiser.zero_grad()
            nn.functional.mse_loss(network(4 * (clean + noise - 0.5)), 4 * noise).backward()
            optimiser.step()
    return network.eval()


NETWORK = trained_network()
# With TF32, a GPU's convolutions would round otherwise for each size of block.
torch.backends.cudnn.allow_tf32 = False


# Each 3x3 layer reads one pixel further.
@tileloupe.step(reach=LAYERS, sliders={"strength": (1.0, 0.0, 2.0)}, arrays="torch")
def denoise(block, strength, black, white):
    """Remove noise with a small neural network."""
    span = white - black
    planes = (block.permute(2, 0, 1)[:, None] - black) / span
    noise = NETWORK.to(block.device)(4 * (planes - 0.5)) / 4
    return block - strength * span * noise[:, 0].permute(1, 2, 0)
