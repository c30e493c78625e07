"""Where the graph's applications go, in columns and rows; the page decides how large those are.

Related ones are layered by fast-sugiyama, with each requirer before its provider where no cycle
forbids that. The rest make a grid below, as all do without the library or past `MOST_LINKS`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

MOST_LINKS = 300
_GRID_COLUMNS = 3
_SPACING = 100

Point = tuple[float, float]
Link = tuple[str, str]


@dataclass
class Layout:
    places: dict[str, Point] = field(default_factory=dict)
    # A link that skips columns is led between their applications.
    detours: list[tuple[Link, list[Point]]] = field(default_factory=list)

    @property
    def next_row(self) -> float:
        points = [*self.places.values(), *(point for _, way in self.detours for point in way)]
        return max((row + 1 for _, row in points), default=0)


@lru_cache(maxsize=64)
def lay_out(names: tuple[str, ...], links: tuple[Link, ...]) -> Layout:
    layout, related = Layout(), sorted({name for link in links for name in link})
    for positions, _width, _height, edges in _components(related, links):
        points = _points(dict(positions), layout.next_row)
        layout.places |= {related[n]: point for n, point in points.items() if n < len(related)}
        for first, *between, last in _long_ways(edges or [], len(related)):
            layout.detours.append(((related[first], related[last]), [points[n] for n in between]))
    top, rest = layout.next_row, [name for name in names if name not in layout.places]
    columns = max(_GRID_COLUMNS, int(len(rest) ** 0.5 / 1.5))
    for index, name in enumerate(rest):
        layout.places[name] = index % columns, top + index // columns
    return layout


def _components(related: list[str], links: Sequence[Link]) -> Sequence[Any]:
    """Nodes are indexes into `related`. Higher numbers are the bends of long links."""
    if not 0 < len(links) <= MOST_LINKS:
        return []
    try:
        from fast_sugiyama import from_edges
    except ImportError:
        return []
    pairs = {frozenset(link): (related.index(link[0]), related.index(link[1])) for link in links}
    return from_edges(list(pairs.values()), vertex_spacing=_SPACING, dummy_vertices=True)


def _points(positions: dict[int, Point], top: float) -> dict[int, Point]:
    """The library stacks its layers, and a screen has more room across."""
    layers = sorted({y for _, y in positions.values()}, reverse=True)
    left = min(x for x, _ in positions.values())
    return {n: (layers.index(y), top + (x - left) / _SPACING) for n, (x, y) in positions.items()}


def _long_ways(edges: Sequence[tuple[int, int]], first_bend: int) -> Iterator[list[int]]:
    onward = dict(edges)  # A bend has one way on.
    for start, end in edges:
        if start < first_bend <= end:
            way = [start, end]
            while way[-1] >= first_bend:
                way.append(onward[way[-1]])
            yield way
