"""The settings that all configs of a job share. A config starts from one of these and changes what is its own.

The comment beside a key is its entry in the reference.
"""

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
            "job": job,  # clustering, classification or encoder
            "recipe": recipe,  # how the job is done
            "notice": "",  # printed when a run starts
            "seed": 0,  # fixes every random choice
            "pretrained": "",  # a run whose encoder to start from
            "data": {
                "path": "",  # a file, a folder or a glob, local or on gs://; empty: simulated data
                "sample_rate_hz": placeholder(float),  # instead of what an IQ file or its name says
                "center_hz": placeholder(float),  # the tuning, instead of what an IQ file or its name says
                "timezone": "",  # of times that state none, such as Europe/Berlin or UTC+2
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
    config.data.fft_size = placeholder(int)  # for IQ, the samples in an FFT; unset: chosen by the sample rate
    config.data.average = 1  # for IQ, the FFTs that are averaged into a row
    config.data.level_offset_db = 0.0  # added to every level
    config.data.ppm = 0.0  # how fast the receiver's crystal runs, as in `rtl_sdr -p`
    config.data.labels = ""  # a file of known boxes, used only to score the run
    config.data.band_plan = ""  # GQRX's or SDR++'s, for the emitters' `service`
    config.data.known_frequencies = ""  # a table of `frequency_hz` or `frequency_mhz`, and `name`, to name emitters
    config.data.simulated_rows = 16_384  # the length of the simulated band, at 5 rows a second
    config.cluster = ConfigDict({"k": 23})  # clusters, idle ones included; in `explore`, 0 lets the data choose
    return config


def classification_config(recipe: str) -> ConfigDict:
    config = _run_config("classification", recipe)
    config.data.frame_length = placeholder(int)  # samples in a frame of an IQ recording; unset: up to 4,096
    config.data.simulated_channel = "rician"  # of the simulated frames: awgn, rayleigh or rician
    config.data.simulated_frames = 22_000  # how many are simulated if there is no `data.path`
    return config


def encoder_config(recipe: str) -> ConfigDict:
    config = _run_config("encoder", recipe)
    config.shipped = False  # whether to start from the package's weights, unless `pretrained` is given
    config.data.simulated = 0  # how many frames, or protocols, to simulate
    return config
