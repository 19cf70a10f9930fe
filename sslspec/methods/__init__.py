"""One file per learning method."""

from collections.abc import Mapping
from typing import Any

from sslspec.errors import InputError
from sslspec.methods.method import Method
from sslspec.models.encoder import Encoder
from sslspec.models.lookup import Registry

METHODS = {
    "deepcluster": "sslspec.methods.deepcluster:DeepCluster",
    "autoencoder": "sslspec.methods.autoencoder:Autoencoder",
    "radio_contrast": "sslspec.methods.radio_contrast:RadioContrast",
    "protocol_contrast": "sslspec.methods.protocol_contrast:ProtocolContrast",
    "series_contrast": "sslspec.methods.series_contrast:SeriesContrast",
    "sgssc": "sslspec.methods.sgssc:Sgssc",
    "supervised": "sslspec.methods.supervised:Supervised",
    "dcl": "sslspec.methods.dcl:Dcl",
    "nnclr": "sslspec.methods.nnclr:Nnclr",
    "simclr": "sslspec.methods.simclr:SimClr",
    "simsiam": "sslspec.methods.simsiam:SimSiam",
    "swav": "sslspec.methods.swav:Swav",
    "mae": "sslspec.methods.mae:Mae",
    "ssl_ecg": "sslspec.methods.ssl_ecg:SslEcg",
    "cpc": "sslspec.methods.cpc:Cpc",
    "ts_tcc": "sslspec.methods.ts_tcc:TsTcc",
    "infots": "sslspec.methods.infots:InfoTs",
    "timesurl": "sslspec.methods.timesurl:TimesUrl",
}
method_registry = Registry("method", Method, METHODS)


def build_method(spec: Mapping[str, Any], encoder: Encoder) -> Method:
    """Build a method from its name and fields, such as `{"name": "sgssc", "mask_ratio": 0.7}`."""
    method: Method = method_registry.build(spec, encoder=encoder)
    if missing := method.needs - encoder.abilities:
        raise InputError(
            f"the method {spec['name']} needs an encoder with {', '.join(sorted(missing))}, "
            f"which {type(encoder).__name__} lacks"
        )
    return method
