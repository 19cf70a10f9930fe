import jax
import pytest


@pytest.fixture
def unoptimised():
    """Skips XLA's optimiser, which takes longer than these small programs run."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
