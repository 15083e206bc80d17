"""The ways of supplying a model: none, a module, a command or recorded outputs."""
