"""The tables, figures and sections that templates lay out."""
