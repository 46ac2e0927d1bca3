"""The stages of dvc.yaml. Each module has a `run`, which `__main__` calls."""
