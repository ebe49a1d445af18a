"""The starter set: invented crypto news, model-written and model-labelled."""

from pathlib import Path

STARTER_FILES = sorted(Path(__file__).parent.glob("*.csv"))
