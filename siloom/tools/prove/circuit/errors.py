"""The one way in which a circuit's proof stops short."""


class Declined(Exception):
    """Nothing was shown, for the reason given. It says nothing about whether the design is right."""


class Malformed(Declined):
    """The Verilog is no design at all."""
