"""Reasoning on facts: induction, abduction, queries and knowledge."""
