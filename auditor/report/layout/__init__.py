"""The tables, figures and sections that templates lay out, and their sizes in print."""
