"""Whether a concept can be read from a layer, and whether the network uses it."""
