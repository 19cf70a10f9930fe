"""The clustering paper's autoencoder baseline (section III-B): rebuild each tile from its code."""

import flax.linen as nn
import jax

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.resnet import ResNet18
from sslspec.models.resnet_decoder import ResNetDecoder


class Autoencoder(Method):
    """The decoder mirrors the encoder if that is a ResNet, and the standard ResNet18 if not."""

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        tiles = batch["x"]
        mirrored = self.encoder if isinstance(self.encoder, ResNet18) else ResNet18
        decoder = ResNetDecoder(tiles.shape[1], mirrored.widths, mirrored.blocks, name="decoder")
        return ((decoder(self.encoder(tiles, train=True).pooled, train=True) - tiles) ** 2).mean(), {}
