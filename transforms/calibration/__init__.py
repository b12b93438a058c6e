"""Quantise float graphs from typical inputs. See docs/calibration.md."""

from siloom.transforms.calibration.driver import CalibrationOptions, OnnxCalibrate, calibrate
from siloom.transforms.calibration.report import CalibrationReport

__all__ = ["CalibrationOptions", "CalibrationReport", "OnnxCalibrate", "calibrate"]
