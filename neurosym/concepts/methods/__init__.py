"""The ways to get concepts. Each ends in a `ConceptBank`."""
