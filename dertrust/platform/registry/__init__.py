"""The MLflow registry: which bundle is the champion, and how another takes its place."""
