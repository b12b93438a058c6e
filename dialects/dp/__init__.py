"""The dp dialect: the arithmetic inside a kernel, as a netlist."""
