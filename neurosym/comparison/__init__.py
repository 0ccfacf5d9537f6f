"""The concept methods side by side, on equal terms."""
