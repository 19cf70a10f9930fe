"""Learn a classifier from many signals and few labels with the best recipe we have.

    sslspec --config=classify --config.data.path=frames.npz --workdir=runs/mods

Radio frames use the settings under `iq`, and other series those under `series`. docs/classify.md explains them.
"""

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from sslspec.configs.base import check_variant, classification_config


def get_config(variant: str = "") -> ConfigDict:
    check_variant(variant)
    config = classification_config("classify")
    del config.model, config.method
    config.data.transmissions = True  # classify IQ recordings by their transmissions; if not, by frames
    config.iq = ConfigDict(
        {
            "shipped": True,  # start from the shipped encoder, which is trained further only if `train` asks for it
            "model": {"name": "radio_cnn", "width": 64, "features": 96},
            "method": {"name": "radio_contrast", "temperature": 0.2, "contrast_weight": 0.5, "simulation_weight": 1.0},
            "simulated_frames": 61_440,  # that pretraining practises on, beside the user's
            "steps": 4000,  # of pretraining, for any other encoder than the shipped one
            "batch_size": 128,  # for radio frames, unless `train.batch_size` is set
        }
    )
    config.series = ConfigDict(
        {
            "model": {"name": "series_cnn", "widths": (48, 64, 96)},
            "method": {"name": "series_contrast", "temperature": 0.2, "crop_share": 0.7},
            "steps": 0,  # of pretraining; the CNN adds little to the fixed features, so it is trained only on request
            "batch_size": 64,  # for series, unless `train.batch_size` is set
        }
    )
    # Unset: as above, by the kind of signal.
    config.train.steps, config.train.batch_size = placeholder(int), placeholder(int)
    config.train.max_epochs = 1000
    config.train.learning_rate, config.train.weight_decay, config.train.schedule = 4e-3, 0.02, "cosine"
    return config
