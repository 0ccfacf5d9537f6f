"""The audit as a whole: the loop, its result, and what is done with a stored run."""
