"""InfoTS: Luo et al. 2023, "Time Series Contrastive Learning with Information-Aware Augmentations".

The view is a mean over seven augmentations, each switched on with a learnt probability. The encoder minimises a global
InfoNCE between signal and view, and a local one along the view. The probabilities seek variety (a low bound on the
information that the view shares with its signal) and fidelity (the view still shows which signal it came from).

Departures: the meta-learner reads no labels, and takes each signal of the batch as its own class, with its embedding as
that class's weights; both learn in the same step, each from its own loss, not in turns; the gates' temperature is
fixed; the local contrast is between tokens; scores are cosines over a temperature, after a projector.
"""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.models.projector import Projector
from sslspec.ops import views
from sslspec.ops.contrast import info_nce, leave_one_out_bound, local_info_nce

AUGMENTATIONS: tuple[Callable[[jax.Array, jax.Array], jax.Array], ...] = (
    views.jitter,
    views.scale,
    views.cutout,
    views.time_warp,
    views.window_slice,
    views.window_warp,
    views.subsequence,
)


class InfoTs(Method):
    temperature: float = 0.1  # divides the cosines in the loss
    local_weight: float = 0.5  # of the contrast between tokens
    fidelity_weight: float = 4.0  # of fidelity against variety, in the gates' loss
    gate_temperature: float = 0.5  # the lower, the nearer each augmentation is to on or off
    meta_speed: float = 100.0  # under Adam, the gates learn this many times as fast as the encoder
    projector: tuple[int, ...] = (256, 128)  # the widths of the projector's layers

    @nn.compact
    def __call__(self, batch: Batch) -> tuple[jax.Array, Metrics]:
        x, keys = batch["x"], jax.random.split(self.make_rng("views"), len(AUGMENTATIONS) + 1)
        log_odds = self.meta_speed * self.param("gates", nn.initializers.zeros, (len(AUGMENTATIONS),))
        noise = jax.random.logistic(keys[-1], (len(x), len(AUGMENTATIONS)))
        gates = nn.sigmoid((log_odds + noise) / self.gate_temperature)
        augmented = jnp.stack([augment(key, x) for augment, key in zip(AUGMENTATIONS, keys[:-1], strict=True)], axis=1)
        view = x + jnp.mean(gates[..., None, None] * (augmented - x[:, None]), axis=1)

        encoded = self.encoder(jnp.concatenate([x, jax.lax.stop_gradient(view)]), train=True)
        of_signal, of_view = jnp.split(Projector(self.projector)(encoded.pooled), 2)
        whole = info_nce(of_signal, of_view, self.temperature).mean()
        tokens = encoded.tokens[-1][len(x) :]
        local = local_info_nce(Projector(self.projector)(tokens), self.temperature) if tokens.shape[1] > 1 else 0.0

        encoder, variables = self.encoder.clone(parent=None), jax.lax.stop_gradient(self.encoder.variables)
        frozen: Any = encoder.apply(variables, view, train=False)
        judged, anchors = frozen.pooled, encoded.pooled[: len(x)]
        judged, anchors = (part - jax.lax.stop_gradient(anchors).mean(axis=0) for part in (judged, anchors))
        anchors = jax.lax.stop_gradient(anchors)
        fidelity = info_nce(judged, anchors, self.temperature).mean()
        meta = leave_one_out_bound(judged, anchors, self.temperature) + self.fidelity_weight * fidelity

        # The meta-learner's loss adds its gradient but not its value, so that the curve shows the encoder's loss.
        loss = whole + self.local_weight * local + (meta - jax.lax.stop_gradient(meta))
        chances = {f"chance_of_{f.__name__}": p for f, p in zip(AUGMENTATIONS, nn.sigmoid(log_odds), strict=True)}
        return loss, {"meta_loss": meta, **chances}
