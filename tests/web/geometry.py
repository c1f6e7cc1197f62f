"""What every layout of four arms must satisfy, in the picture and on the page."""

from itertools import combinations, pairwise

SLACK = 1e-6


def gap(one, other):
    """How far apart two tiles lie. It is 0 if they touch, and negative if they overlap."""
    return max(other.x - one.right, one.x - other.right, other.y - one.bottom, one.y - other.bottom)


def half_nearest(tile, other):
    """The number on the half of `tile` that lies nearer to the middle of `other`."""
    if tile.upright:
        return tile.halves[other.y + other.bottom > tile.y + tile.bottom]
    return tile.halves[other.x + other.right > tile.x + tile.right]


def check_arms(view, placed, bounds):
    """Tiles touch just where they join, with equal numbers. Markers have halves of None."""
    left, top, right, bottom = bounds
    for tile in placed:
        assert min(tile.x - left, tile.y - top, right - tile.right, bottom - tile.bottom) > -SLACK
    assert all(gap(*pair) > -SLACK for pair in combinations(placed, 2))

    laid = {frozenset(tile.halves): tile for tile in placed if None not in tile.halves}
    runs = [view.line, *([view.spinner, *arm] for arm in view.arms)]
    joins = {frozenset(map(frozenset, pair)) for run in runs for pair in pairwise(run)}
    assert len(laid) == len(joins) + 1
    for (name, one), (other_name, other) in combinations(laid.items(), 2):
        if {name, other_name} in joins:
            assert gap(one, other) < SLACK
            assert half_nearest(one, other) == half_nearest(other, one)
        elif gap(one, other) < SLACK:  # the two neighbours of one tile may meet at a corner
            assert any({name, third} in joins and {other_name, third} in joins for third in laid)
