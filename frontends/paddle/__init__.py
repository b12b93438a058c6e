"""Read a Paddle 3 inference model, with no Paddle installed. See docs/paddle.md."""

from siloom.frontends.paddle.importer import SUFFIXES, import_paddle, read_paddle

__all__ = ["SUFFIXES", "import_paddle", "read_paddle"]
