"""What an audit found, as typed records. `results.json` is `Results`, serialised."""
