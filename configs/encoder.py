"""Train an encoder like those that ship in the package, or continue one on your recordings.

    sslspec --config=encoder --workdir=runs/encoder           # of transmissions
    sslspec --config=encoder:frames --workdir=runs/frames     # of frames that have no sample rate
    sslspec --config=encoder:continue --config.data.path=captures --workdir=runs/ours

docs/encoder.md describes them.
"""

from ml_collections import ConfigDict

from sslspec.configs.base import check_variant, encoder_config


def get_config(variant: str = "") -> ConfigDict:
    check_variant(variant, "frames", "continue")
    config = encoder_config("frames" if variant == "frames" else "transmissions")
    config.train.learning_rate, config.train.weight_decay, config.train.schedule = 3e-3, 0.02, "cosine"
    if variant == "frames":
        config.model = ConfigDict({"name": "radio_cnn", "width": 64, "features": 96})
        config.method = ConfigDict({"name": "radio_contrast", "contrast_weight": 0.0})
        config.data.simulated, config.train.steps = 400_000, 24_000
    else:
        config.model = ConfigDict({"name": "transmission_net", "width": 256, "channels": 40})
        config.method = ConfigDict({"name": "protocol_contrast", "temperature": 0.1, "dropout": 0.2})
        config.data.simulated, config.train.steps, config.train.batch_size = 40_000, 7000, 160
        config.train.learning_rate, config.train.weight_decay = 2e-3, 0.1
    if variant == "continue":
        config.shipped, config.data.simulated, config.train.steps, config.train.learning_rate = True, 4000, 500, 2e-4
    return config
