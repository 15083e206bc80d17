"""What the auditor asks for, as typed records."""
