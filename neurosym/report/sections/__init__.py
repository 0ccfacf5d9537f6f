"""The sections of an audit's page as plain values. Samples go by their row in the facts."""
