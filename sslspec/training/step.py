"""One optimiser step of any method, and the state that it carries."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from sslspec.methods.method import Batch, Method, Metrics
from sslspec.training import sharding
from sslspec.training.feed import Chunk
from sslspec.training.settings import TrainSettings

_SGD_MOMENTUM = 0.9
_WARMUP_SHARE = 0.05


class TrainState(NamedTuple):
    step: jax.Array
    variables: dict[str, Any]  # `params`, and whatever else the method carries
    optimizer_state: optax.OptState


def make_optimizer(settings: TrainSettings, total_steps: int) -> optax.GradientTransformation:
    rate: optax.ScalarOrSchedule = settings.learning_rate
    if settings.schedule == "cosine":
        warmup, peak = int(_WARMUP_SHARE * total_steps), settings.learning_rate
        rate = optax.warmup_cosine_decay_schedule(peak / (warmup + 1), peak, warmup, max(total_steps, 1))
    if settings.optimizer == "adamw":
        return optax.adamw(rate, weight_decay=settings.weight_decay)
    update = optax.adam(rate) if settings.optimizer == "adam" else optax.sgd(rate, _SGD_MOMENTUM)
    return optax.chain(optax.add_decayed_weights(settings.weight_decay), update) if settings.weight_decay else update


def init_state(method: Method, optimizer: optax.GradientTransformation, batch: Batch, seed: int) -> TrainState:
    def init(seed: jax.Array, batch: Batch) -> TrainState:
        weights_key, views_key = jax.random.split(jax.random.key(seed))
        variables = dict(method.init({"params": weights_key, "views": views_key}, batch))
        return TrainState(jnp.zeros((), jnp.int32), variables, optimizer.init(variables["params"]))

    return sharding.compile_for_one_call(init)(seed, batch)


def train_step(method: Method, optimizer: optax.GradientTransformation) -> Callable[..., tuple[TrainState, Metrics]]:
    """Compile `(state, chunk, position, seed) -> (state, metrics)`.

    The state is donated, and the views follow from its step. A `position` (S,) takes that many steps in one call, by a
    scan, and gives metrics (S,).
    """

    def step(state: TrainState, batch: Batch, seed: jax.Array) -> tuple[TrainState, Metrics]:
        carried = [name for name in state.variables if name != "params"]
        rngs = {"views": jax.random.fold_in(jax.random.key(seed), state.step)}

        def objective(params: Any) -> tuple[jax.Array, Any]:
            (loss, metrics), changed = method.apply(
                state.variables | {"params": params}, batch, rngs=rngs, mutable=carried
            )
            return loss, (metrics, changed)

        params = state.variables["params"]
        (loss, (metrics, changed)), gradients = jax.value_and_grad(objective, has_aux=True)(params)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer_state, params)
        variables = {**changed, "params": optax.apply_updates(params, updates)}
        return TrainState(state.step + 1, variables, optimizer_state), {**metrics, "loss": loss}

    def steps(state: TrainState, chunk: Chunk, position: jax.Array, seed: jax.Array) -> tuple[TrainState, Metrics]:
        if position.ndim:
            return jax.lax.scan(lambda state, position: step(state, chunk.batch(position), seed), state, position)
        return step(state, chunk.batch(position), seed)

    return sharding.compile_for_mesh(steps, donate_argnums=0)


def reinitialise(
    method: Method, optimizer: optax.GradientTransformation, names: tuple[str, ...]
) -> Callable[[TrainState, Batch, int], TrainState]:
    """Compile `(state, batch, seed) -> state`, which draws the named submodules afresh and forgets their moments."""

    @functools.partial(jax.jit, donate_argnums=0, out_shardings=sharding.replicated())
    def redraw(state: TrainState, batch: Batch, seed: jax.Array) -> TrainState:
        key = jax.random.fold_in(jax.random.key(seed), state.step)
        variables = dict(method.init({"params": key, "views": key}, batch))
        fresh = TrainState(state.step, variables, optimizer.init(variables["params"]))

        def choose(path: Any, old: jax.Array, new: jax.Array) -> jax.Array:
            keys = [entry.key for entry in path if isinstance(entry, jax.tree_util.DictKey)]
            submodule = keys[1:2] if path[0].name == "variables" else keys[:1]
            return new if set(submodule) & set(names) else old

        return jax.tree.map_with_path(choose, state, fresh)

    return redraw
