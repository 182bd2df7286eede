"""Compiled code checks no index, so these make a wrong one crash or show."""

import ctypes
import mmap

import numpy as np

from trackeval.kernels.structs import Struct
from trackeval.trackers.association import many_targets

POISONS = {"NaN": np.array(np.nan).view(int), "huge": 2**45, "-1": -1}


def between_guards(array, at_end):
    """A copy that ends, or begins, at a page which cannot be read."""
    inner = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    for page in (0, mmap.PAGESIZE + inner):
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + page), mmap.PAGESIZE, 0)
    copy = memory[mmap.PAGESIZE + (inner - array.nbytes) * at_end :][: array.nbytes].view(array.dtype)
    copy[:] = array.ravel()
    return copy.reshape(array.shape)


def guard(monkeypatch, poison, at_end):
    """Every column is put between guards, and one that is uninitialised is full of the poison."""
    make, put = Struct.__init__, Struct.__setattr__

    def making(struct, length=0, **given):
        make(struct, length, **given)
        struct._block.view(int)[:] = POISONS[poison]
        for name, span in struct._spans.items():
            setattr(struct, name, getattr(struct, name)[: span.stop - span.start])

    def putting(struct, name, value):
        put(struct, name, value)
        if isinstance(array := vars(struct).get(name), np.ndarray):
            put(struct, name, between_guards(array, at_end))

    monkeypatch.setattr(Struct, "__init__", making)
    monkeypatch.setattr(Struct, "__setattr__", putting)


def cramp(monkeypatch):
    """Trackers begin with the least room that is allowed. Gives a set, of what they then ask for more of."""
    first, more, asked = many_targets._first_room, many_targets._more, set()

    def least(*given):
        together, room = first(*given)
        return together, room._replace(rows=together * max(room.detections, 6), pairs=1, members=1, sums=1, log=1)

    monkeypatch.setattr(many_targets, "_first_room", least)
    monkeypatch.setattr(many_targets, "_more", lambda room, what: asked.add(what) or more(room, what))
    return asked
