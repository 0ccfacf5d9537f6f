"""Change one fact in a language model, and check what else changed."""
