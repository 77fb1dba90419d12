"""The benchmark architectures, each with its example inputs and opset."""

from collections.abc import Callable
from functools import partial

import timm
import torch
import torchvision.models as tv
from torch import Tensor, nn


def make_espcn() -> nn.Module:
    """3x super-resolution of one luma plane; ends in DepthToSpace."""
    return nn.Sequential(
        nn.Conv2d(1, 64, 5, padding=2),
        nn.ReLU(),
        nn.Conv2d(64, 64, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(64, 32, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(32, 9, 3, padding=1),
        nn.PixelShuffle(3),
    )


class MatMulBiasRelu(nn.Module):
    def __init__(self, k: int, n: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(k, n) / k**0.5)
        self.bias = nn.Parameter(torch.randn(n))

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x @ self.weight + self.bias)


class MatMul(nn.Module):
    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b


def make_double_convolution(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for width in (inputs, outputs):
        layers += [nn.Conv2d(width, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1)]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Segmentation into five classes, with transposed convolutions in the decoder."""

    def __init__(self, widths: tuple[int, ...] = (14, 28, 56, 112)) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(make_double_convolution, (3, *widths), widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2) for w in widths[-2::-1])
        self.merge = nn.ModuleList(make_double_convolution(2 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], 5, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return torch.sigmoid(self.head(x))


def make_text_encoder() -> nn.Module:
    """Four post-norm layers of TinyBERT's size, on embedded tokens."""
    layer = partial(nn.TransformerEncoderLayer, 312, 12, 1200, activation="gelu", batch_first=True)
    return nn.Sequential(*(layer() for _ in range(4)))


def make_random_input(*shape: int) -> tuple[Tensor]:
    return (torch.randn(*shape),)


ARCHITECTURES: dict[str, Callable[[], tuple[nn.Module, tuple[Tensor, ...], int]]] = {
    "matmul_1024": lambda: (MatMulBiasRelu(1024, 1024), make_random_input(1024, 1024), 13),
    "matmul_broadcast": lambda: (MatMul(), (torch.randn(2, 6, 197, 255) / 16, torch.randn(6, 255, 197)), 13),
    "mobilenetv3_small": lambda: (timm.create_model("mobilenetv3_small_100"), make_random_input(1, 3, 224, 224), 13),
    "mobilenetv2": lambda: (tv.mobilenet_v2(), make_random_input(1, 3, 224, 224), 13),
    "squeezenet": lambda: (tv.squeezenet1_1(), make_random_input(1, 3, 224, 224), 13),
    "resnet18": lambda: (tv.resnet18(), make_random_input(1, 3, 224, 224), 13),
    "resnet50": lambda: (tv.resnet50(), make_random_input(1, 3, 224, 224), 13),
    "espcn": lambda: (make_espcn(), make_random_input(1, 1, 224, 224), 13),
    "vit_tiny": lambda: (timm.create_model("vit_tiny_patch16_224"), make_random_input(1, 3, 224, 224), 17),
    "efficientnet_b0": lambda: (timm.create_model("efficientnet_b0"), make_random_input(1, 3, 199, 251), 13),
    "densenet121": lambda: (tv.densenet121(), make_random_input(1, 3, 193, 161), 13),
    "shufflenet_v2": lambda: (tv.shufflenet_v2_x1_0(), make_random_input(1, 3, 217, 183), 13),
    # The usual layer scale of 1e-6 would hide every block's result from the accuracy check.
    "convnext_atto": lambda: (
        timm.create_model("convnext_atto", ls_init_value=0.5),
        make_random_input(1, 3, 203, 171),
        17,
    ),
    "unet": lambda: (UNet(), make_random_input(1, 3, 184, 248), 13),
    "text_encoder": lambda: (make_text_encoder(), make_random_input(3, 77, 312), 17),
    "mnasnet": lambda: (timm.create_model("mnasnet_100"), make_random_input(1, 3, 181, 237), 13),
    "inception": lambda: (timm.create_model("inception_v3"), make_random_input(1, 3, 235, 203), 13),
    "resnext": lambda: (timm.create_model("resnext26ts"), make_random_input(1, 3, 195, 221), 13),
    "ghostnet": lambda: (timm.create_model("ghostnet_100"), make_random_input(1, 3, 207, 175), 13),
    "dla": lambda: (timm.create_model("dla34"), make_random_input(1, 3, 192, 160), 13),
    "vgg": lambda: (tv.vgg11_bn().features, make_random_input(1, 3, 133, 157), 13),
    "xception": lambda: (timm.create_model("legacy_xception"), make_random_input(1, 3, 171, 203), 13),
    "mobilevit": lambda: (timm.create_model("mobilevit_xxs"), make_random_input(1, 3, 256, 256), 17),
}
