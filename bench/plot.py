"""Draws docs/images/speed.svg from the `ratio` columns of docs/performance.md, so that each figure is written once."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
PEERS = {
    "Rewriting": "MLIR's greedy driver",
    "Converting": "TensorFlow's legalizer",
    "Running": "TensorFlow, or TFLite for int8",
    "Compiling": "MLIR's C++ patterns",
}


def ratios(page: str, heading: str) -> Iterator[tuple[str, float]]:
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    head, _, *rows = ([cell.strip() for cell in line.split("|")] for line in section.splitlines() if line.startswith("|"))
    column = head.index("ratio")
    return ((row[1], float(row[column])) for row in rows if row[column])


def main() -> None:
    page = (DOCS / "performance.md").read_text()
    tables = {heading: dict(ratios(page, heading)) for heading in PEERS}
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "graft"})
    heights = [len(table) for table in tables.values()]
    figure, panels = plt.subplots(len(tables), sharex=True, figsize=(8, 6), height_ratios=heights, layout="constrained")
    for panel, (heading, table) in zip(panels, tables.items()):
        colours = ["#2a6f97" if ratio >= 1 else "#c1662f" for ratio in table.values()]
        bars = panel.barh(list(table), [ratio - 1 for ratio in table.values()], left=1, color=colours)
        panel.bar_label(bars, [f"{ratio:g}×" for ratio in table.values()], padding=3)
        panel.set_title(f"{heading}, against {PEERS[heading]}", loc="left", fontweight="bold")
        panel.axvline(1, color="black", linewidth=0.8)
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    panels[-1].set(xscale="log", xlim=(0.05, 20), xlabel="the peer's time over graft's; further right is faster")
    panels[-1].set_xticks([0.1, 0.3, 1, 3, 10], ["0.1", "0.3", "1", "3", "10"])
    figure.savefig(DOCS / "images/speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
