"""Numbers, groups and findings in words, for any kind of audit."""
