"""CIE L*a*b* with exactly OpenCV's values, which stored models were trained on, but sooner.

OpenCV interpolates in a lattice of 33 colours a side, in integers, which is within 0.6 of the
exact values. Here the eight corners of a cell lie side by side, so one vector product mixes them.
"""

import itertools
from functools import cache
from typing import Any

import cv2
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

Triple = tuple[float, float, float]

_FULL = 2**14
"""The integer for a full band of a colour, and for the whole range of L, a or b."""
_SPAN, _LOWEST = (100, 256, 256), (0, -128, -128)
_NODES = 33
_STEPS = 16
"""The positions within a cell, along each band."""
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_LANES = 4
"""L, a, b and a spare."""
_CACHE_LINE = 64
"""The bytes of a row of a table. One that lay across two lines would take a third longer."""


def to_lab(image: np.ndarray, span: Triple = _SPAN, lowest: Triple = _LOWEST) -> np.ndarray:
    """An RGB image as (height, width, 3). Each band goes from `lowest` to `lowest + span`."""
    scaling = np.array([*np.divide(span, _FULL), 0, *lowest, 0], np.float32)
    out = np.empty(image.size + 1, np.float32)  # The last pixel's spare lane needs a place too.
    _convert(
        np.ascontiguousarray(image, np.float32).reshape(len(image), -1), *_tables(), scaling, out
    )
    return out[:-1].reshape(image.shape)


@cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """The corners of each cell, and their weights at each position."""
    levels = np.minimum(np.arange(_NODES + 1, dtype=np.float32) / (_NODES - 1), 1)
    colours = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1)
    lab = cv2.cvtColor(colours.reshape(1, -1, 3), cv2.COLOR_RGB2Lab).reshape(colours.shape)
    nodes = np.zeros((*colours.shape[:3], _LANES), np.int16)
    nodes[..., :3] = np.rint((lab - np.array(_LOWEST)) * _FULL / _SPAN)
    cells = [nodes[r:, g:, b:][:_NODES, :_NODES, :_NODES] for r, g, b in _CORNERS]
    positions = np.indices((_STEPS,) * 3).reshape(3, -1).T[:, None]
    weights = np.where(_CORNERS, positions, _STEPS - positions).prod(axis=2).astype(np.int16)
    return _paired(np.stack(cells, axis=3)), _paired(weights[..., None].repeat(_LANES, axis=2))


def _paired(table: np.ndarray) -> np.ndarray:
    """(..., corners, lanes) as rows of (pairs, lanes, 2): x86 multiplies and adds pairs at once."""
    room = np.empty(table.nbytes + _CACHE_LINE, np.uint8)
    rows = room[-room.ctypes.data % _CACHE_LINE :][: table.nbytes].view(np.int16)
    rows[:] = table.reshape(-1, 2, _LANES).swapaxes(1, 2).ravel()
    return rows


@numba.njit(cache=True, nogil=True)
def _convert(
    rows: np.ndarray, corners: np.ndarray, weights: np.ndarray, scaling: np.ndarray, out: np.ndarray
) -> None:
    width = rows.shape[1] // 3
    cells, positions = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for row in range(len(rows)):
        for column in range(width):
            cell = position = 0
            for band in range(3):
                value = rows[row, 3 * column + band]
                # Written so that even a NaN stays inside the tables.
                unit = min(value, np.float32(1)) if value > 0 else np.float32(0)
                level = int(np.int32(np.rint(unit * np.float32(_FULL))) >> 5)
                cell, position = cell * _NODES + (level >> 4), position * _STEPS + (level & 15)
            cells[column], positions[column] = cell, position
        line = out[3 * row * width :]
        for column in range(width):
            _mix(corners, cells[column], weights, positions[column], scaling, line, 3 * column)  # type: ignore[call-arg]


@intrinsic
def _mix(
    _: Any, corners: Any, cell: Any, weights: Any, position: Any, scaling: Any, out: Any, at: Any
) -> Any:
    """`out[at : at + 4]` becomes the rounded, weighted mean of a cell's corners, scaled.

    numba makes vectors along loops only, which here would gather each value on its own.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def vector_at(array: int, kind: Any, length: int, start: Any) -> Any:
            data = context.make_array(signature.args[array])(context, builder, values[array]).data
            return builder.bitcast(
                builder.gep(data, [start]), ir.VectorType(kind, length).as_pointer()
            )

        def row_of(array: int) -> Any:
            start = builder.mul(values[array + 1], whole(length))
            row = builder.load(vector_at(array, ir.IntType(16), length, start), align=2)
            return builder.sext(row, ir.VectorType(whole, length))

        def lanes(*numbers: int) -> Any:
            return ir.Constant(ir.VectorType(whole, len(numbers)), numbers)

        whole, real, length = ir.IntType(32), ir.FloatType(), len(_CORNERS) * _LANES
        total = builder.mul(row_of(0), row_of(2))
        every = np.arange(length)
        for fold in (every.reshape(-1, 2).T, every[:16].reshape(2, -1), every[:8].reshape(2, -1)):
            parts = (builder.shuffle_vector(total, total, lanes(*each)) for each in fold.tolist())
            total = builder.add(*parts)
        rounded = builder.add(total, lanes(*[_STEPS**3 // 2] * _LANES))
        mean = builder.udiv(rounded, lanes(*[_STEPS**3] * _LANES))
        scale, offset = (
            builder.load(vector_at(4, real, _LANES, whole(start)), align=4) for start in (0, _LANES)
        )
        scaled = builder.fadd(builder.fmul(builder.sitofp(mean, scale.type), scale), offset)
        builder.store(scaled, vector_at(5, real, _LANES, values[6]), align=4)

    return numba.void(corners, cell, weights, position, scaling, out, at), generate
