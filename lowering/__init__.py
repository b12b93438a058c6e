"""From one level to the next, ending in CIRCT."""
