"""A fitted estimator's encoder, as Flax has it."""

from typing import Any

from sslspec.io.saved_model import SavedModel


class EncoderAccess:
    """For a paper's model, `encoder_.apply(variables_, encoder_input(X), train=False).pooled` is `embed(X)`."""

    @property
    def encoder_(self) -> Any:
        """The Flax module. Its call gives `pooled` (N, D) and each layer's `tokens`."""
        from sslspec.models import build_encoder

        return build_encoder(self._with_encoder().settings["encoder"])

    @property
    def variables_(self) -> dict[str, Any]:
        """The `params`, and any `batch_stats`, as `encoder_.apply` takes them."""
        return self._with_encoder().arrays["encoder"]

    @property
    def params_(self) -> dict[str, Any]:
        """The encoder's parameters alone."""
        return self.variables_["params"]

    def _saved(self) -> SavedModel:
        raise NotImplementedError

    def _with_encoder(self) -> SavedModel:
        saved = self._saved()
        if not (saved.settings.get("encoder") and saved.arrays.get("encoder")):
            raise AttributeError("this model has no encoder")
        return saved
