"""One real controller under simulated agents, at three sizes and beside bad neighbours."""

from benchmarks.scale.beside import neighbours
from benchmarks.scale.sizes import on_postgresql, on_sqlite

__all__ = ["neighbours", "on_postgresql", "on_sqlite"]
