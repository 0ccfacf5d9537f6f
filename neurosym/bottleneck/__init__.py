"""Concept bottleneck models: networks that decide from named concepts alone."""
