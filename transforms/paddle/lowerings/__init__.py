"""The handlers for Paddle's ops. Importing a module here registers its handlers."""

from siloom.transforms.paddle.lowerings import elementwise, layers, movement, windows

__all__ = ["elementwise", "layers", "movement", "windows"]
