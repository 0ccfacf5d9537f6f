"""Why a network errs, and repairs that are proved on data that did not choose them."""
