"""The settings that all configs of a job share. A config starts from one of these and changes what is its own."""

import dataclasses

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from sslspec.errors import InputError
from sslspec.training.settings import TrainSettings


def check_variant(variant: str, *known: str) -> None:
    if variant and variant not in known:
        choices = f"choose from {', '.join(known)}" if known else "this config has none"
        raise InputError(f"there is no variant {variant!r}; {choices}")


def _run_config(job: str, recipe: str) -> ConfigDict:
    return ConfigDict(
        {
            "job": job,
            "recipe": recipe,
            "notice": "",  # printed when a run starts
            "seed": 0,
            "pretrained": "",
            "data": {
                "path": "",
                "sample_rate_hz": placeholder(float),
                "center_hz": placeholder(float),
                "timezone": "",
                "format": "",  # a suffix, such as cu8, for files whose own says nothing
            },
            "model": {},  # the encoder's name and fields
            "method": {},  # the method's name and fields
            "train": dataclasses.asdict(TrainSettings())
            | {"epochs": placeholder(int), "max_minutes": placeholder(float)},
        }
    )


def clustering_config(recipe: str) -> ConfigDict:
    config = _run_config("clustering", recipe)
    config.data.fft_size = placeholder(int)  # unset: the reader's default
    config.data.average = 1
    config.data.level_offset_db = 0.0
    config.data.ppm = 0.0
    config.data.labels = ""
    config.data.band_plan = ""  # GQRX's or SDR++'s
    config.data.known_frequencies = ""  # a table of frequency_hz or frequency_mhz, and name
    config.data.simulated_rows = 16_384
    config.cluster = ConfigDict({"k": 23})
    return config


def classification_config(recipe: str) -> ConfigDict:
    config = _run_config("classification", recipe)
    config.data.frame_length = placeholder(int)  # for IQ recordings; unset: the reader's default
    config.data.simulated_channel = "rician"
    config.data.simulated_frames = 22_000
    return config


def encoder_config(recipe: str) -> ConfigDict:
    config = _run_config("encoder", recipe)
    config.shipped = False  # whether to start from the package's weights, unless `pretrained` is given
    config.data.simulated = 0  # frames, or protocols
    return config
