"""Passes on streams: fusion, folding, kernel generation, scheduling and FIFO sizing."""
