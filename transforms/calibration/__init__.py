"""Quantise float graphs from typical inputs. See docs/numerics.md."""

from siloom.transforms.calibration.choices import Choices
from siloom.transforms.calibration.driver import Calibration, OnnxCalibrate, calibrate
from siloom.transforms.calibration.options import CalibrationOptions
from siloom.transforms.calibration.report import CalibrationReport

__all__ = ["Calibration", "CalibrationOptions", "CalibrationReport", "Choices", "OnnxCalibrate", "calibrate"]
