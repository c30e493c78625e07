"""`python -m benchmarks.scale.plot` draws docs/assets/scale.svg from the last run's figures."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from benchmarks.scale.sizes import SAVED, SIZES, TITLES

_PICTURE = Path(__file__).parents[2] / "docs/assets/scale.svg"


def main() -> None:
    runs = {path.stem: json.loads(path.read_text()) for path in sorted(SAVED.glob("*.json"))}
    if not runs:
        sys.exit("ERROR cannot plot: no figures are saved; run 'python -m benchmarks scale'")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "scale", "font.size": 9})
    figure = Figure(figsize=(9, 5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True).flat
    for panel, (name, title) in zip(panels, TITLES.items(), strict=True):
        costs = {label: [run[str(size)][name] for size in SIZES] for label, run in runs.items()}
        for database, each in costs.items():
            panel.loglog(SIZES, each, marker="o", label=database)
        # Every panel spans the same ratio, so that slopes compare.
        least = min(map(min, costs.values()))
        unit = "MB" if name == "memory" else "seconds"
        panel.set(title=title, ylabel=unit, ylim=(least / 2, least * 300))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axis.set_minor_locator(NullLocator())
        panel.grid(color="0.9")
    panels[0].legend()
    figure.supxlabel("units, five on each machine")
    figure.savefig(_PICTURE, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
