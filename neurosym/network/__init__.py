"""Everything that touches a model: loading, layers, capture, gradients and interventions."""
