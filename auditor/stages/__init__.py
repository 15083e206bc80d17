"""Each stage of an audit: it hands the layers below what they may see, and measures the result."""
