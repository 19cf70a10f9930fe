"""The one training loop, embedding, sharding and checkpoints."""
