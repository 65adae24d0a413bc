"""SIMD vectors as a numba type, so that sums stay in registers. `benchmarks/simd.py` measures the gain.

A vector has `WIDTH` lanes, which LLVM splits to fit any processor. Matrix products hold so many sums that
they take a `REGISTER_WIDTH` of that at a time: one register. Indices into flat arrays are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.extending import models, register_model

from .jit import jit

intrinsic: Any = extending.intrinsic  # Callers pass no typing context, which its own annotation asks for.
WIDTH = 16
REGISTER_WIDTH = WIDTH if binding.get_host_cpu_features().get("avx512f") else WIDTH // 2


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(name=f"Vector{width}")
        self.width = width


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _get_vector_type(kind.width))


def _get_vector_type(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


def _get_pointer(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    if signature.args[0].dtype != types.float32 or signature.args[0].layout != "C":
        raise TypeError("Vectors need contiguous float32 arrays.")
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _get_vector_type(width).as_pointer())


def _create_intrinsics(width: int) -> tuple[Any, Any, Any]:
    vector, zero = _Vector(width), ir.Constant(_get_vector_type(width), None)

    @intrinsic
    def zeros(_: Any) -> Any:
        return vector(), lambda *_: zero

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_get_pointer(context, builder, signature, args, width), align=4)

        return vector(array, types.intp), build

    @intrinsic
    def broadcast(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = builder.insert_element(zero, args[0], ir.IntType(32)(0))
            return builder.shuffle_vector(
                first, first, ir.Constant(ir.VectorType(ir.IntType(32), width), None)
            )

        return vector(types.float32), build

    return zeros, load, broadcast


zeros, load, broadcast = _create_intrinsics(WIDTH)
zero_register, load_register, _ = _create_intrinsics(REGISTER_WIDTH)


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _get_pointer(context, builder, signature, args, values.width), align=4)

    return types.void(array, types.intp, values), build


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], args[2], flags=["contract"]), flags=["contract"])

    return total(total, total, total), build


@jit
def add_pair(sums: tuple, factor: object, pair: tuple) -> tuple:
    """Two sums, each with one of `pair` times `factor` added."""
    return add_product(sums[0], factor, pair[0]), add_product(sums[1], factor, pair[1])


@jit
def allocate_aligned(size: int) -> np.ndarray:
    """An empty float32 array whose lanes do not straddle cache lines."""
    buffer = np.empty(size + WIDTH, np.float32)
    offset = -np.intp(buffer.ctypes.data // np.uintp(4)) % WIDTH
    return buffer[offset : offset + size]
