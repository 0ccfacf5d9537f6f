"""Layer-level concept methods, and the evidence for their claims."""
