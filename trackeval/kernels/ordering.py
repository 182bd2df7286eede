"""Sorting rows that come in groups, where NumPy would take several passes."""

import numpy as np
from numba import njit, uintp

from trackeval.data import Array
from trackeval.kernels.lanes import OPTIONS


def by_group(group: Array) -> tuple[Array, Array]:
    """The order of a stable sort, and where each group that has members begins in it. Groups count from 0."""
    groups = group.max(initial=-1) + 1
    order, starts = np.empty(len(group), int), np.empty(groups + 1, int)
    return order, starts[: counting_sort(group, len(group), groups, np.empty(groups, int), order, starts) + 1]


@njit(cache=True, nogil=True, **OPTIONS)
def counting_sort(group: Array, size: int, groups: int, places: Array, order: Array, starts: Array) -> int:
    """Fills in the last three, and counts the groups that have members."""
    held = total = 0
    for g in range(groups):
        places[g] = 0
    for i in range(size):
        places[uintp(group[i])] += 1
    for g in range(groups):
        starts[uintp(held)], members, places[g] = total, places[g], total
        held, total = held + (members > 0), total + members
    starts[held] = total
    for i in range(size):
        own = uintp(group[i])
        order[uintp(places[own])], places[own] = i, places[own] + 1
    return held


def heaviest_first(group: Array, weight: Array) -> Array:
    """The order by group, and within each by falling weight, for weights from 0. It is `np.lexsort`'s, but quicker.

    Whole numbers sort fastest, so each key holds the group, as many of the weight's leading bits as fit, and the place.
    """
    group_bits, place_bits = int(group.max(initial=0)).bit_length(), len(group).bit_length()
    falling = ~weight.view(np.uint64) << 1 >> (group_bits + place_bits + 1)
    order = (group << (63 - group_bits - place_bits) | falling.view(int)) << place_bits | np.arange(len(group))
    order.sort()
    order &= (1 << place_bits) - 1
    _settle(group, weight, order)
    return order


@njit(cache=True, nogil=True, **OPTIONS)
def _settle(group: Array, weight: Array, order: Array) -> None:
    """An insertion sort, which moves only those whose leading bits were the same."""
    for i in range(1, len(order)):
        own, place = uintp(order[i]), i
        while place and (weight[uintp(order[place - 1])] < weight[own]) & (
            group[uintp(order[place - 1])] == group[own]
        ):
            order[place], place = order[place - 1], place - 1
        order[place] = own


def first_alike(keys: Array) -> Array:
    """For each whole number, where it first occurs."""
    first = np.empty(len(keys), int)
    _look_up(keys.view(np.uint64), np.full(2 << len(keys).bit_length(), -1, np.int32), first)
    return first


@njit(cache=True, nogil=True, **OPTIONS)
def _look_up(keys: Array, table: Array, first: Array) -> None:
    """In a hash table with linear probing, whose length is a power of two."""
    last = uintp(len(table) - 1)
    for i in range(len(keys)):
        slot = keys[i] * uintp(0x9E3779B97F4A7C15) >> uintp(32) & last
        while table[slot] >= 0 and keys[uintp(table[slot])] != keys[i]:
            slot = slot + uintp(1) & last
        first[i] = table[slot] = i if table[slot] < 0 else table[slot]
