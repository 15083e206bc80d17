"""The report's figures. matplotlib is slow to import, so sections import these when they draw."""
