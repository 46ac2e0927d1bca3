"""A project: the folder that holds the DAGs, the stage graph and the workspace."""
