"""The values that pass between the steps of the loop, their files, and errors."""
