"""Representatives, paths and individual cases."""
