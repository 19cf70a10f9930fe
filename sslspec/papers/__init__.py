"""The published recipes, a folder for each paper."""
