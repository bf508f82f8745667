"""The shipped weights. README.md in this folder is their model card."""

from pathlib import Path

EXTRACTOR_ONNX = Path(__file__).with_name("extractor.onnx")
