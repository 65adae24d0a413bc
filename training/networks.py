"""The two architectures. Both return a tuple of outputs, as the package's `run_network` does."""

from itertools import pairwise

from torch import nn
from torch.nn import functional


def create_convolutions(count, input_count, output_count, size):
    return nn.ModuleList(nn.Conv2d(input_count, output_count, size, padding=size // 2) for _ in range(count))


class LayerMixer(nn.Module):
    """A 1 x 1 convolution of each layer with two mixtures of the others.

    It is a sum of three, because OpenCV takes three times the memory for one on their concatenation.
    """

    def __init__(self, width):
        super().__init__()
        self.own = nn.Conv2d(width, width, 1)
        self.others = nn.ModuleList(nn.Conv2d(width, width, 1, bias=False) for _ in range(2))

    def forward(self, features, mixing):
        total = self.own(features)
        for index, convolution in enumerate(self.others):
            total = total + (mixing[index] @ convolution(features).flatten(1)).view_as(total)
        return total.relu()


class SmallUNet(nn.Module):
    """A U-Net of constant width. If `is_layered`, the batch holds layers, which `mixing` combines."""

    WIDTH = 32

    def __init__(self, input_count, output_count, level_count, is_layered=False):
        super().__init__()
        width, self.input_count, self.is_layered = self.WIDTH, input_count, is_layered
        self.stem, self.head = nn.Conv2d(input_count, width, 3, padding=1), nn.Conv2d(width, output_count, 1)
        self.downsamplers, self.encoders, self.upsamplers, self.decoders = (
            create_convolutions(level_count - 1, width, width, size) for size in (3, 3, 1, 3)
        )
        self.mixers = nn.ModuleList(LayerMixer(width) for _ in range(level_count * is_layered))
        self.head.weight.data *= 0.1
        self.head.bias.data.zero_()

    def forward(self, features, mixing=None):
        return (self.head(self.apply_level(0, self.stem(features).relu(), mixing)),)

    def apply_level(self, level, features, mixing):
        if self.is_layered:
            features = features + self.mixers[level](features, mixing)
        if level == len(self.encoders):
            return features
        coarse = self.downsamplers[level](functional.avg_pool2d(features, 2)).relu()
        coarse = self.apply_level(level + 1, coarse + self.encoders[level](coarse).relu(), mixing)
        features = features + functional.interpolate(self.upsamplers[level](coarse), scale_factor=2.0)
        return features + self.decoders[level](features).relu()


class ResidualBlock(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first, self.second = (nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in range(2))
        self.second.weight.data *= 0.3

    def forward(self, features):
        return features + self.second(self.first(features).relu())


class RestorationUNet(nn.Module):
    """A residual U-Net, with 20 output channels at half resolution and one at a quarter."""

    WIDTHS = (32, 48, 64, 96)
    input_count, is_layered = 16, False

    def __init__(self):
        super().__init__()
        widths = self.WIDTHS
        self.stem = nn.Conv2d(self.input_count, widths[0], 4, 2, 1)
        self.encoders, self.decoders = (nn.ModuleList(map(ResidualBlock, widths)) for _ in range(2))
        self.downsamplers = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in pairwise(widths))
        self.upsamplers = nn.ModuleList(nn.Conv2d(b, a, 1, bias=False) for a, b in pairwise(widths))
        self.pixel_head, self.map_head = nn.Conv2d(widths[0], 20, 3, padding=1), nn.Conv2d(widths[1], 1, 1)
        self.pixel_head.weight.data *= 0.05
        self.pixel_head.bias.data.zero_()
        self.map_head.weight.data *= 0.1

    def forward(self, features):
        levels = [self.encoders[0](self.stem(features))]
        for downsampler, encoder in zip(self.downsamplers, self.encoders[1:], strict=True):
            levels.append(encoder(downsampler(levels[-1])))
        levels[-1] = self.decoders[-1](levels[-1])
        for level in reversed(range(len(self.upsamplers))):
            coarse = functional.interpolate(self.upsamplers[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.decoders[level](levels[level] + coarse)
        return self.pixel_head(levels[0]), self.map_head(levels[1])
