"""What the audit needs from a model, and the ways in which it gets one."""
