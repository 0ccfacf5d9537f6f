"""What single units detect, and whether it matters."""
