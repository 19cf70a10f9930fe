"""Encoders and heads."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from sslspec.errors import InputError
from sslspec.models.encoder import Encoder

# Named by path, so that a run imports only the model that it uses.
ENCODERS = {
    "resnet18": "sslspec.models.resnet:ResNet18",
    "vgg11": "sslspec.models.vgg:Vgg11",
    "vit": "sslspec.models.transformer:VisionTransformer",
    "signature_net": "sslspec.models.signature_net:SignatureNet",
    "radio_cnn": "sslspec.models.radio_cnn:RadioCnn",
    "transmission_net": "sslspec.models.transmission_net:TransmissionNet",
    "series_cnn": "sslspec.models.series_cnn:SeriesCnn",
}


def resolve_class(kind: str, registry: Mapping[str, str], name: str) -> Any:
    if name not in registry:
        raise InputError(f"there is no {kind} {name!r}; choose from {', '.join(registry)}")
    return pkgutil.resolve_name(registry[name])


def build_module(kind: str, registry: Mapping[str, str], spec: Mapping[str, Any], **fields: Any) -> Any:
    """Build the module that `spec["name"]` has in `registry`, with the rest of `spec` as its fields."""
    module = resolve_class(kind, registry, spec["name"])
    # A spec that has been through JSON holds lists, and a module's fields must be hashable.
    fields |= {key: tuple(value) if isinstance(value, list) else value for key, value in spec.items() if key != "name"}
    try:
        return module(**fields)
    except TypeError as error:
        raise InputError(f"this config's settings do not fit the {kind} {spec['name']!r}: {error}") from error


def build_encoder(spec: Mapping[str, Any]) -> Encoder:
    """Build an encoder from its name and fields, such as `{"name": "vit", "depth": 8}`."""
    return build_module("encoder", ENCODERS, spec)
