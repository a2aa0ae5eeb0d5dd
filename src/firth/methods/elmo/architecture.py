"""The shape of a network, and the sizes that have a name."""

from dataclasses import dataclass
from typing import Literal

Filters = tuple[tuple[int, int], ...]  # (width, count)

_PUBLISHED: Filters = ((1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024))


@dataclass(frozen=True, kw_only=True)
class Architecture:
    cells: int
    projection: int
    filters: Filters = _PUBLISHED
    highways: int = 1
    layers: int = 2
    character_dim: int = 16
    max_characters: int = 50  # with the two marks around a word
    activation: Literal["relu", "tanh"] = "relu"
    cell_clip: float | None = 3.0
    projection_clip: float | None = 3.0
    skip_connections: bool = True

    def __post_init__(self) -> None:
        """Shapes come from files too, so whatever is wrong is a ValueError."""
        object.__setattr__(self, "filters", tuple((width, n) for width, n in self.filters))
        sizes = [self.cells, self.projection, self.layers, self.character_dim, len(self.filters)]
        sizes += [self.highways + 1, self.max_characters - 2, *sum(self.filters, ())]
        if not all(type(size) is int and 0 < size <= 2**16 for size in sizes):
            raise ValueError("sizes must be whole numbers from 1 to 65,536")
        if self.widest > self.max_characters:
            raise ValueError("a filter is wider than the longest word")
        if self.activation not in ("relu", "tanh"):
            raise ValueError(f"the activation must be relu or tanh, not {self.activation!r}")
        if not all(clip is None or clip > 0 for clip in (self.cell_clip, self.projection_clip)):
            raise ValueError("clips must be above 0")

    @property
    def features(self) -> int:
        return sum(count for _, count in self.filters)

    @property
    def widest(self) -> int:
        return max(width for width, _ in self.filters)


Size = Literal["tiny", "compact", "small", "medium", "original"]

# The last three are those of the published models.
SIZES: dict[Size, Architecture] = {
    "tiny": Architecture(cells=96, projection=32, filters=((1, 16), (2, 16), (3, 32), (4, 64))),
    "compact": Architecture(
        cells=384, projection=128, filters=((1, 32), (2, 32), (3, 64), (4, 128), (5, 128), (6, 128))
    ),
    "small": Architecture(cells=1024, projection=128),
    "medium": Architecture(cells=2048, projection=256),
    "original": Architecture(cells=4096, projection=512, highways=2),
}
