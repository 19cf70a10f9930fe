"""What rises above the noise in a recording, found without learning."""
