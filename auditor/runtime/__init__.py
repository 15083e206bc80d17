"""How stages are run: cached, in parallel, timed, and within memory."""
