"""Results in words and HTML. Everything here reads plain JSON values, as a run folder keeps."""
