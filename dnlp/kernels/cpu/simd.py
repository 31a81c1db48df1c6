"""A Numba value that holds 16 floats and lives in vector registers.

The compiler does not vectorise loops as short as a tag set, nor `exp`. With these few operations
a kernel does so itself, and LLVM maps them to whatever vector unit the processor has.
"""

import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, models, overload, register_jitable, register_model

from dnlp.kernels.cpu import inline, kernel

WIDTH = 16
Lanes = Any  # For annotations: inside a kernel, a value of `_LanesType`.
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _address(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    first = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
    return builder.bitcast(first, context.get_value_type(_LanesType(kind.dtype)).as_pointer())


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(_INDEX, WIDTH), order))


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + WIDTH]`, with no bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *args), align=4)

    return _LanesType(matrix.dtype)(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`matrix[row, column : column + WIDTH] = lanes`, with no bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, matrix, *args[:3]), align=4)

    return types.void(matrix, types.intp, types.intp, _LanesType(matrix.dtype)), emit


def _first_lanes(builder: Any, count: Any) -> Any:
    blank = ir.Constant(ir.VectorType(_INDEX, WIDTH), None)
    counts = builder.insert_element(blank, builder.trunc(count, _INDEX), _INDEX(0))
    lanes = ir.Constant(blank.type, list(range(WIDTH)))
    return builder.icmp_signed("<", lanes, _shuffle(builder, counts, [0] * WIDTH))


def _masked(builder: Any, verb: str, dtype: types.Float, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [x.type for x in args])
    name = f"llvm.masked.{verb}.v{WIDTH}f{dtype.bitwidth}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def load_some(_: Any, matrix: Any, row: Any, column: Any, count: Any, others: Any) -> Any:
    """`load` into the first `count` lanes, which reads no further. The rest are `others`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, matrix, *args[:3])
        mask = _first_lanes(builder, args[3])
        return _masked(
            builder, "load", matrix.dtype, args[4].type, address, _INDEX(4), mask, args[4]
        )

    return others(matrix, types.intp, types.intp, types.intp, others), emit


@intrinsic
def store_some(_: Any, matrix: Any, row: Any, column: Any, count: Any, lanes: Any) -> Any:
    """`store` of the first `count` lanes alone."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, matrix, *args[:3])
        mask = _first_lanes(builder, args[3])
        _masked(builder, "store", matrix.dtype, ir.VoidType(), args[4], address, _INDEX(4), mask)

    return types.void(matrix, types.intp, types.intp, types.intp, lanes), emit


def _emit_prefetch(builder: Any, pointer: Any, to_write: bool) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INDEX(int(to_write)), _INDEX(3), _INDEX(1)])


@intrinsic
def prefetch_at(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to fetch what `load` would read. Any place is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _emit_prefetch(builder, _address(context, builder, matrix, *args), to_write=False)

    return types.void(matrix, types.intp, types.intp), emit


def _prefetcher(to_write: bool) -> Any:
    """Makes `f(array, index)`, which starts to fetch that into the cache. Any index is safe."""

    @intrinsic
    def fetch(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            indices = [args[1], *[args[1].type(0)] * (array.ndim - 1)]
            own = context.make_array(array)(context, builder, args[0])
            first = cgutils.get_item_pointer(context, builder, array, own, indices)
            _emit_prefetch(builder, first, to_write)

        return types.void(array, types.intp), emit

    return fetch


prefetch = _prefetcher(to_write=False)
claim = _prefetcher(to_write=True)  # Also takes it from other cores, which a write would wait for.


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One float in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = ir.Constant(ir.VectorType(args[0].type, WIDTH), None)
        return _shuffle(builder, builder.insert_element(blank, args[0], _INDEX(0)), [0] * WIDTH)

    return _LanesType(value)(value), emit


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=["contract"])  # May fuse with a multiplication.


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=["contract"])


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)  # A NaN in `a` survives.


def _lanewise(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: combine(builder, *args)

    return operation


def _across_lanes(combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = args[0]
        for distance in (8, 4, 2, 1):
            swapped = _shuffle(builder, lanes, [lane ^ distance for lane in range(WIDTH)])
            lanes = combine(builder, lanes, swapped)
        return builder.extract_element(lanes, _INDEX(0))

    return intrinsic(lambda _, lanes: (lanes.dtype(lanes), emit))


def _define_operator(symbol: Any, combine: Callable[..., Any]) -> None:
    operation = _lanewise(combine)
    overload(symbol)(
        lambda a, b: (lambda a, b: operation(a, b)) if isinstance(a, _LanesType) else None
    )


_define_operator(operator.add, _add)
_define_operator(operator.iadd, _add)
_define_operator(operator.mul, _multiply)
_define_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define_operator(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
maximum = _lanewise(_larger)
total = _across_lanes(_add)
largest = _across_lanes(_larger)


@intrinsic
def pick_lane(_: Any, masses: Any, share: Any) -> Any:
    """The first lane at which the running sum of `masses` reaches this share of their total."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, zeros = args[0], ir.Constant(args[0].type, None)
        for step in (1, 2, 4, 8):
            order = [lane - step if lane >= step else WIDTH for lane in range(WIDTH)]
            moved = builder.shuffle_vector(sums, zeros, ir.VectorType(_INDEX, WIDTH)(order))
            sums = builder.fadd(sums, moved)
        shares = _shuffle(builder, builder.insert_element(zeros, args[1], _INDEX(0)), [0] * WIDTH)
        goal = builder.fmul(_shuffle(builder, sums, [WIDTH - 1] * WIDTH), shares)
        short = builder.bitcast(builder.fcmp_ordered("<", sums, goal), ir.IntType(WIDTH))
        return builder.ctpop(builder.zext(short, context.get_value_type(types.intp)))

    return types.intp(masses, masses.dtype), emit


@intrinsic
def zero_where_equal(_: Any, lanes: Any, a: Any, b: Any) -> Any:
    """`np.where(a == b, 0, lanes)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        equal = builder.fcmp_ordered("==", args[1], args[2])
        return builder.select(equal, ir.Constant(args[0].type, None), args[0])

    return lanes(lanes, lanes, lanes), emit


@intrinsic
def narrowed(_: Any, lanes: Any, like: Any) -> Any:
    """Lanes of float64 in the precision of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fptrunc(args[0], context.get_value_type(signature.return_type))

    return _LanesType(like.dtype)(lanes, like), emit


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = args[0].type, f"llvm.sqrt.v{WIDTH}f{lanes.dtype.bitwidth}"
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind]), name
        )
        return builder.call(function, args)

    return lanes(lanes), emit


@intrinsic
def exp(_: Any, lanes: Any) -> Any:
    """`exp` of each lane, for results that neither overflow nor underflow.

    With x = n ln 2 + r, exp(x) is 2^n, written into the exponent bits, times a series in r.
    """
    bits = lanes.dtype.bitwidth
    mantissa_bits, bias, degree = (23, 127, 7) if bits == 32 else (52, 1023, 13)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        integers = ir.VectorType(ir.IntType(bits), WIDTH)

        def constant(value: float, kind: Any = x.type) -> Any:
            return ir.Constant(kind, [kind.element(value)] * WIDTH)

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            return _add(builder, _multiply(builder, a, b), c)

        # Adding this rounds to an integer, and leaves n + bias in the lowest bits.
        rounder = constant(1.5 * 2**mantissa_bits + bias)
        rounded = multiply_add(x, constant(1 / math.log(2)), rounder)
        r = multiply_add(builder.fsub(rounded, rounder), constant(-math.log(2)), x)
        terms = [constant(1 / math.factorial(power)) for power in range(degree + 1)]
        while len(terms) > 1:  # In pairs (Estrin's scheme), so that few steps wait for another.
            pairs = [multiply_add(b, r, a) for a, b in zip(terms[::2], terms[1::2], strict=False)]
            terms, r = pairs + terms[2 * len(pairs) :], _multiply(builder, r, r)
        exponent = builder.shl(
            builder.bitcast(rounded, integers), constant(mantissa_bits, integers)
        )
        return builder.fmul(terms[0], builder.bitcast(exponent, x.type))

    return lanes(lanes), emit


@register_jitable
def whole_vectors(size: int) -> int:
    """`size`, rounded up to a multiple of `WIDTH`."""
    return -(-size // WIDTH) * WIDTH


@kernel
def padded_zeros(rows: int, columns: int, like: np.ndarray) -> np.ndarray:
    """A matrix whose rows fill whole vectors and start on cache lines."""
    columns = whole_vectors(columns)
    memory = np.zeros(rows * columns + WIDTH, like.dtype)
    skip = (-np.int64(memory.ctypes.data) % 64) // memory.itemsize
    return memory[skip : skip + rows * columns].reshape(rows, columns)


def zero_table(rows: int, columns: int) -> np.ndarray:
    """`padded_zeros` of float32, for use outside kernels. Unlike Numba, NumPy takes huge pages."""
    return inspect.unwrap(padded_zeros)(rows, columns, np.empty(0, np.float32))


@inline
def mix(weights: np.ndarray, matrix: np.ndarray, column: int) -> Lanes:
    """One vector of `weights @ matrix`, in four sums so that no addition waits for another."""
    a = b = c = d = splat(matrix.dtype.type(0))
    whole = len(weights) // 4 * 4
    for i in range(0, whole, 4):
        a += splat(weights[i]) * load(matrix, i, column)
        b += splat(weights[i + 1]) * load(matrix, i + 1, column)
        c += splat(weights[i + 2]) * load(matrix, i + 2, column)
        d += splat(weights[i + 3]) * load(matrix, i + 3, column)
    for i in range(whole, len(weights)):
        a += splat(weights[i]) * load(matrix, i, column)
    return (a + b) + (c + d)


@inline
def mix_into(weights: np.ndarray, matrix: np.ndarray, out: np.ndarray, row: int) -> None:
    """`out[row] = weights @ matrix`. Three vectors at a time share each load of a weight."""
    grouped = matrix.shape[1] // (3 * WIDTH) * (3 * WIDTH)
    for j in range(0, grouped, 3 * WIDTH):
        a = b = c = d = e = f = splat(matrix.dtype.type(0))
        for i in range(0, len(weights), 2):
            k = np.uint64(min(i + 1, len(weights) - 1))
            even = splat(weights[np.uint64(i)])
            odd = splat(weights[k] if k > i else matrix.dtype.type(0))
            a, d = a + even * load(matrix, i, j), d + odd * load(matrix, k, j)
            b, e = b + even * load(matrix, i, j + WIDTH), e + odd * load(matrix, k, j + WIDTH)
            c, f = (
                c + even * load(matrix, i, j + 2 * WIDTH),
                f + odd * load(matrix, k, j + 2 * WIDTH),
            )
        store(out, row, j, a + d)
        store(out, row, j + WIDTH, b + e)
        store(out, row, j + 2 * WIDTH, c + f)
    for j in range(grouped, matrix.shape[1], WIDTH):
        store(out, row, j, mix(weights, matrix, j))
