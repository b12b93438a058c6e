"""The dp dialect: all the arithmetic of a kernel, as one netlist of adders, tables, multipliers and memories.

`words` and `cells` are its parts, `netlist` builds one, `circuit` holds the result, and `ops` puts that in the IR.
"""
