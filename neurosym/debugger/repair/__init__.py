"""Repairs: additions at a layer that read the input, and never its label."""
