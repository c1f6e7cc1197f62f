"""Work with sets of small numbers, held as the bits of an int64."""

from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from dominoes_env.jit.kernel import inline


@inline
def size(members: int) -> int:
    """Count the members. The compiler turns this loop into one instruction."""
    count = 0
    while members:
        members &= members - 1
        count += 1
    return count


@inline
def lowest(members: int) -> int:
    return trailing_zeros(members)  # type: ignore[no-any-return]


@inline
def highest(members: int) -> int:
    return 63 - leading_zeros(members)  # type: ignore[no-any-return]


@inline
def only(member: int) -> int:
    """Return the set that has only this member."""
    return 1 << member


@inline
def only_if(member: int, present: bool) -> int:
    """Return `only(member)` if `present`, and otherwise the empty set, without a branch."""
    return present << member


@inline
def span(start: int, count: int) -> int:
    """Return the set of `count` consecutive members, from `start` on."""
    return ((1 << count) - 1) << start


@inline
def has(members: int, member: int) -> bool:
    return members >> member & 1 == 1


@inline
def without(members: int, member: int) -> int:
    return members & ~(1 << member)


@inline
def only_lowest(members: int) -> int:
    return members & -members


@inline
def without_lowest(members: int) -> int:
    return members & (members - 1)


@inline
def has_several(members: int) -> bool:
    return without_lowest(members) != 0


@inline
def nth(members: int, n: int) -> int:
    """Return the member that has `n` lower ones."""
    # A small `n` is usual and hard to predict, so the first steps take no branch.
    for step in range(3):
        members &= members - (n > step)
    while n > 3:
        members, n = without_lowest(members), n - 1
    return lowest(members)
