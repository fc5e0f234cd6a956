"""Figures of experiments. Each carries its data, and saves it as CSV beside the image."""

from jaxmaxq.reports.chart import Chart, Look, look
from jaxmaxq.reports.comparisons import comparison_chart, curves_chart
from jaxmaxq.reports.generations import evolution_chart, holdings_chart
from jaxmaxq.reports.trees import hierarchies_chart

__all__ = [
    "Chart",
    "Look",
    "comparison_chart",
    "curves_chart",
    "evolution_chart",
    "hierarchies_chart",
    "holdings_chart",
    "look",
]
