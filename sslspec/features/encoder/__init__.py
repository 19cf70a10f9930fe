"""The encoder of transmissions: cheap physical statistics, and a small pretrained network over them."""
