"""Ways to narrow a gap, and the choice among them. Only `outcomes` sees held-out cases."""
