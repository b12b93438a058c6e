"""Types, ops, verifiers, and what each op computes."""
