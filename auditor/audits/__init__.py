"""The pipeline, and each task's registration: how it is run, stored, verified and applied."""
