"""Language models: probes, neurons, causal tracing and editing."""
