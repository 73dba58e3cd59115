"""Replays a playtest, and tells the run as one HTML page that needs nothing else."""

from .page import GENERATOR, render
from .story import Report, build_report, evidence

__all__ = ["GENERATOR", "Report", "build_report", "evidence", "render"]
