"""The stages of dvc.yaml. Each module has a `run`, called by `python -m dertrust.stages NAME`."""
