"""Encoders and heads."""

from collections.abc import Mapping
from typing import Any

from sslspec.models.encoder import Encoder
from sslspec.models.lookup import Registry

ENCODERS = {
    "resnet18": "sslspec.models.resnet:ResNet18",
    "vgg11": "sslspec.models.vgg:Vgg11",
    "vit": "sslspec.models.transformer:VisionTransformer",
    "radio_cnn": "sslspec.models.radio_cnn:RadioCnn",
    "transmission_net": "sslspec.models.transmission_net:TransmissionNet",
    "series_cnn": "sslspec.models.series_cnn:SeriesCnn",
}
encoder_registry = Registry("encoder", Encoder, ENCODERS)


def build_encoder(spec: Mapping[str, Any]) -> Encoder:
    """Build an encoder from its name and fields, such as `{"name": "vit", "depth": 8}`."""
    return encoder_registry.build(spec)
