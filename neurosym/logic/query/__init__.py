"""Goals over facts, theories and knowledge, and their proofs."""
