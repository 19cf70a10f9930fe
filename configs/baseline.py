"""SGSSC's 13 comparison methods, on its encoder, data, budget and probes: baseline:simclr, baseline:random, ...

    sslspec --config=baseline:simclr
    sslspec --config=baseline:simclr+paper    # the published size and length

`random` is a probe on an untrained encoder, and `supervised` trains the whole encoder on the labels alone.
"""

from ml_collections import ConfigDict

from sslspec.configs import sgssc
from sslspec.configs.base import check_variant
from sslspec.errors import InputError

WITHOUT_PRETRAINING = ("random", "supervised")
PRETRAINED = ("dcl", "nnclr", "simclr", "simsiam", "swav", "mae", "ssl_ecg", "cpc", "ts_tcc", "infots", "timesurl")


def get_config(variant: str = "") -> ConfigDict:
    name, _, size = variant.partition("+")
    if not name:
        raise InputError(
            f"name a method, as in baseline:simclr; choose from {', '.join(WITHOUT_PRETRAINING + PRETRAINED)}"
        )
    check_variant(name, *WITHOUT_PRETRAINING, *PRETRAINED)
    config = sgssc.get_config(size)
    config.notice = config.notice.replace("sgssc:paper", f"baseline:{name}+paper")
    config.method = ConfigDict({"name": "none" if name in WITHOUT_PRETRAINING else name})
    config.probe.kinds = ("finetune",) if name == "supervised" else ("linear", "attention")
    return config
