"""Abduction: why a sample gets its class, what would change it, and what else may be true."""
