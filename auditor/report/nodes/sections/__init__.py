"""One module for each section, named as its template is."""
