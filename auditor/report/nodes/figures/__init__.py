"""The figures of that report. They are imported only when one is drawn."""
