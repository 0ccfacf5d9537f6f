"""The units of language models: what they respond to, store and mediate."""
