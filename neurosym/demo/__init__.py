"""The demo: a small network that learns a shortcut on drawn scenes, ready to be audited."""
