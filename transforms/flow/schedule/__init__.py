"""A design's interval, latency and buffer depths, computed from one description of its timing."""
