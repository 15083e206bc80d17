"""The people who are audited: their labels, split, groups and pseudonyms."""
