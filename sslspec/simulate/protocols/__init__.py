"""Made-up protocols of every family of modulation, and the flaws that real ones arrive with."""
