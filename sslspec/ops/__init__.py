"""Pure `jnp` numerics: no Flax, no files."""
