"""Names for discovered concepts and for units, from an image-text model."""
