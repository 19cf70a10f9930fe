"""The training step of a packaged config, exactly as the loop compiles it."""

import numpy as np

from benchmarks.case import Work


def method_of(config_name: str) -> tuple:
    """The config's method and its `TrainSettings`."""
    from sslspec.methods import build_method
    from sslspec.models import build_encoder
    from sslspec.runs.config_files import load_config
    from sslspec.training.settings import TrainSettings

    config = load_config(config_name)
    return build_method(config.method.to_dict(), build_encoder(config.model.to_dict())), TrainSettings(**config.train)


def training_step(config_name: str, batch: dict[str, np.ndarray]) -> Work:
    import jax

    from sslspec.training import sharding
    from sslspec.training.step import init_state, make_optimizer, train_step

    method, settings = method_of(config_name)
    optimizer = make_optimizer(settings, settings.steps)
    on_device = sharding.load_sharded(lambda rows: {key: batch[key][rows] for key in batch}, np.arange(len(batch["x"])))
    state, step = init_state(method, optimizer, on_device, 0), train_step(method, optimizer)
    seed = sharding.replicate(np.uint32(0))

    def work() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(step(state, on_device, seed))

    return work
