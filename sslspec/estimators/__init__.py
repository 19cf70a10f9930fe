"""scikit-learn estimators on the same job code as the launcher."""
