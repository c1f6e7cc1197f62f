"""The engine implements the rules as compiled functions over bit sets. It checks no input."""

from typing import TypeAlias

TileId: TypeAlias = int  # a tile's index in `TILES`
TileSet: TypeAlias = int  # bit `i` is set if the tile with index `i` is a member
Number: TypeAlias = int  # what half a tile, or an end of the line, shows
End: TypeAlias = int  # `LEFT`, `RIGHT`, `UP` or `DOWN`
Shape: TypeAlias = int  # the open ends in full; see shape.py
Seat: TypeAlias = int
Action: TypeAlias = int
