"""`siloom-opt`: run passes over IR text."""

from xdsl.xdsl_opt_main import xDSLOptMain


def main() -> None:
    xDSLOptMain(description="Run siloom's passes over IR text.").run()
