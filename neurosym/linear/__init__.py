"""Linear fits on tables of activations, and thresholds on their scores."""
