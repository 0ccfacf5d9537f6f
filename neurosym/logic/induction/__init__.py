"""Induce a theory: mine rules on packed bits, and let clingo choose among them."""

from neurosym.logic.induction.learn import induce

__all__ = ["induce"]
