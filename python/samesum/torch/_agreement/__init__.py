"""Finding where two runs, or two devices, part."""
