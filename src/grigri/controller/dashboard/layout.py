"""Graph layout: the column and row of each application. The page decides their sizes.

Related ones are layered by fast-sugiyama, with each requirer before its provider where no cycle
forbids that. The rest make a grid below, as all do without the library or past `MOST_LINKS`.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

MOST_LINKS = 300
_GRID_COLUMNS = 3
_SPACING = 100

Point = tuple[float, float]
Link = tuple[str, str]


@dataclass
class GraphLayout:
    places: dict[str, Point] = field(default_factory=dict)
    # A link that skips columns is led between their applications.
    detours: list[tuple[Link, list[Point]]] = field(default_factory=list)

    @property
    def next_row(self) -> float:
        points = [*self.places.values(), *(point for _, way in self.detours for point in way)]
        return max((row + 1 for _, row in points), default=0)


@lru_cache(maxsize=64)
def lay_out(names: tuple[str, ...], links: tuple[Link, ...]) -> GraphLayout:
    layout = GraphLayout()
    if len(links) <= MOST_LINKS:
        with suppress(ImportError):
            for group in _groups(links):
                _add_group(layout, group, links)
    top, rest = layout.next_row, [name for name in names if name not in layout.places]
    columns = max(_GRID_COLUMNS, int(len(rest) ** 0.5 / 1.5))
    for index, name in enumerate(rest):
        layout.places[name] = index % columns, top + index // columns
    return layout


def _groups(links: Sequence[Link]) -> list[list[str]]:
    """Those that are connected, largest first. Given several, the library confuses their nodes."""
    groups: list[set[str]] = []
    for link in links:
        joined = set(link).union(*(each for each in groups if not each.isdisjoint(link)))
        groups = [*(each for each in groups if each.isdisjoint(link)), joined]
    return sorted(map(sorted, groups), key=lambda group: (-len(group), group))


def _add_group(layout: GraphLayout, group: list[str], links: Sequence[Link]) -> None:
    """The library's nodes are indexes into `group`. Higher numbers are the bends of long links."""
    from fast_sugiyama import from_edges

    pairs = {frozenset((a, b)): (group.index(a), group.index(b)) for a, b in links if a in group}
    laid: Any = from_edges(list(pairs.values()), vertex_spacing=_SPACING, dummy_vertices=True)
    [(positions, _width, _height, edges)] = laid
    points = _points(dict(positions), layout.next_row)
    layout.places |= {name: points[node] for node, name in enumerate(group)}
    for first, *bends, last in _long_edges(edges or [], len(group)):
        layout.detours.append(((group[first], group[last]), [points[node] for node in bends]))


def _points(positions: dict[int, Point], top: float) -> dict[int, Point]:
    """The library stacks its layers, and a screen has more room across."""
    layers = sorted({y for _, y in positions.values()}, reverse=True)
    left = min(x for x, _ in positions.values())
    return {n: (layers.index(y), top + (x - left) / _SPACING) for n, (x, y) in positions.items()}


def _long_edges(edges: Sequence[tuple[int, int]], first_bend: int) -> Iterator[list[int]]:
    onward = dict(edges)  # A bend has one way on.
    for start, end in edges:
        if start < first_bend <= end:
            way = [start, end]
            while way[-1] >= first_bend:
                way.append(onward[way[-1]])
            yield way
