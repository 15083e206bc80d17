"""What is particular to a node task whose outputs are classes."""
