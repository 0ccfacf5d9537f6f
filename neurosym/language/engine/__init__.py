"""Runs a Hugging Face transformer block by block, with patches."""
