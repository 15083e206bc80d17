"""From results to files: HTML, PDF and Markdown."""
