"""VGG11 with batch norm (Simonyan and Zisserman 2015), as in the clustering paper's section IV-A."""

import flax.linen as nn
import jax

from sslspec.errors import InputError
from sslspec.models.encoder import Encoded, Encoder
from sslspec.models.image_layers import ConvNorm, as_tokens

_LAYERS_PER_STAGE = (1, 1, 2, 2, 2)


class Vgg11(Encoder):
    """Tiles are resized to `size`. `pooled` is the last hidden layer, and `tokens` each stage's feature map."""

    size: int = 224  # pixels a side, to which a tile is resized
    widths: tuple[int, ...] = (64, 128, 256, 512, 512)  # each stage's channels
    hidden: tuple[int, ...] = (4096, 512)  # the widths of the dense layers
    dropout: float = 0.5  # the share of units dropped after each dense layer

    @nn.compact
    def __call__(self, x: jax.Array, *, train: bool) -> Encoded:
        if not 1 <= len(self.widths) <= len(_LAYERS_PER_STAGE) or min(self.widths + self.hidden) < 1:
            raise InputError("model.widths takes 1 to 5 numbers, and the model's sizes must be at least 1")
        if self.size < 2 ** len(self.widths):
            raise InputError(f"model.size is {self.size}, and must be at least {2 ** len(self.widths)}")
        x = jax.image.resize(x, (len(x), self.size, self.size), "bilinear")[..., None]
        stages = []
        for stage, (width, layers) in enumerate(zip(self.widths, _LAYERS_PER_STAGE, strict=False)):
            for layer in range(layers):
                pool = 2 if layer == layers - 1 else 0  # pooling before the ReLU gives the same as after it
                x = nn.relu(ConvNorm(width, pool=pool, name=f"conv_{stage}_{layer}")(x, train=train))
            stages.append(as_tokens(x))
        x = x.reshape(len(x), -1)
        for layer, width in enumerate(self.hidden):
            x = nn.relu(nn.Dense(width, kernel_init=nn.initializers.normal(0.01), name=f"dense_{layer}")(x))
            x = nn.Dropout(self.dropout, deterministic=not train, rng_collection="views")(x)
        return Encoded(x, tuple(stages))
