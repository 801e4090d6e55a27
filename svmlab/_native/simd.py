"""A SIMD vector type for numba.

LLVM does not vectorise an arg-max or an exponential by itself, nor keep a tile of sums in registers, and
these are all of an SVM's inner loops. A `Vector` is an LLVM vector of float32 or float64, which LLVM maps
to whatever registers the CPU has. Vectors take ``+ - * /`` with each other and with scalars.
Nothing here checks bounds: arrays must be contiguous and padded to whole vectors.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from svmlab._native.compile_cache import SourceKeyedCache
from svmlab._native.linking import LinkOnly, Outermost

# A vector spans several registers, which hides the latency of each operation: four of AVX-512's 32,
# or two of AVX2's 16. It follows numba's target, by which compiled code is cached.
_CHOSEN_FEATURES = getattr(numba.config, "CPU_FEATURES", None)
_FEATURES = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES
VECTOR_BYTES = 256 if "+avx512f" in _FEATURES else 64

Function = Callable[..., Any]

# numba's own annotations do not describe these decorators' results.
intrinsic: Callable[[Function], Function] = extending.intrinsic
_njit: Any = numba.njit
_overload_method: Any = extending.overload_method


def cached(**options: Any) -> Callable[[Function], Function]:
    """Like ``numba.njit(cache=True, **options)``, but the cache does not outlive an edit to another file."""

    def decorate(function: Function) -> Function:
        dispatcher = _njit(no_cfunc_wrapper=True, pipeline_class=Outermost, **options)(function)
        dispatcher._cache = SourceKeyedCache(function)
        return dispatcher

    return decorate


# A function that Python calls must return only numbers, and write its arrays into arguments: numba runs
# Python code to return an array, and crashes if a pending Ctrl-C interrupts that code.
compiled = cached(error_model="numpy", nogil=True)
# For hot functions that allocate nothing: without the runtime, passing an array counts no references.
compiled_leaf = cached(error_model="numpy", nogil=True, _nrt=False)
# For functions that take microseconds: they keep the GIL, as getting it back would take longer than they do.
compiled_with_gil = cached(error_model="numpy")
# For functions that only compiled code calls. They allocate nothing (`scratch`), and so may return an array
# only in a tuple. `summing` lets LLVM reorder sums, and so vectorise them.
_LINKED = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": LinkOnly,
}
Decorator = Callable[[Function], Function]
internal: Decorator = _njit(**_LINKED)
inlined: Decorator = _njit(forceinline=True, **_LINKED)
summing: Decorator = _njit(fastmath={"reassoc", "contract"}, **_LINKED)


def linked(function: Any) -> Function:
    """Return the `internal` twin of a function that Python calls too, which spares optimising it twice."""
    return internal(function.py_func)


def compiled_methods(*methods: Function) -> None:
    """Let compiled code call methods like these of any named tuple, whose class chooses the code."""
    for method in methods:
        name = method.__name__
        choose = wraps(method)(lambda self, *args, name=name: getattr(self.instance_class, name, None))
        _overload_method(types.BaseNamedTuple, name, jit_options=_LINKED, strict=False)(choose)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _vector_among(*operands: Any) -> Vector | None:
    return next((operand for operand in operands if isinstance(operand, Vector)), None)


def _broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), vector.lanes)(None))


def _lanewise(emit: Function) -> Function:
    """Make numba code generation from ``emit(builder, *vectors)``, broadcasting any scalar operands."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _vector_among(*signature.args)
        assert vector is not None
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, *operand, vector) for operand in operands))

    return generate


def _define_operator(operators: tuple[Function, ...], instruction: str) -> None:
    # "contract" lets a product and a sum fuse; NaN and infinity keep their meaning.
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in operators:
        type_callable(symbol)(lambda context: lambda a, b: _vector_among(a, b))
        for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(symbol, *operands)(generate)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: ir.Type) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


@intrinsic
def lanes(typing_context: Any, array: Any) -> Any:
    """The lanes in a vector of this array's type, as a compile-time constant."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Vector(array.dtype).lanes)


@intrinsic
def filled(typing_context: Any, array: Any, value: Any) -> Any:
    """A vector of this array's type, with `value` in every lane."""
    vector = Vector(array.dtype)
    return vector(array, value), lambda c, builder, _, args: _broadcast(c, builder, args[1], value, vector)


@intrinsic
def lane_numbers(typing_context: Any, array: Any) -> Any:
    """The vector 0, 1, 2, ... of this array's type."""
    vector = Vector(array.dtype)
    return vector(array), lambda c, *_: c.get_value_type(vector)([float(k) for k in range(vector.lanes)])


@intrinsic
def load(typing_context: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at ``array.flat[offset]``."""
    vector = Vector(array.dtype)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(
            _pointer(context, builder, array, args[0], args[1], context.get_value_type(vector)), align=1
        )

    return vector(array, types.intp), generate


@intrinsic
def store(typing_context: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector from ``array.flat[offset]`` on."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, args[0], args[1], args[2].type), align=1)

    return types.none(array, types.intp, Vector(array.dtype)), generate


@intrinsic
def add_to_float64(typing_context: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Add a vector of either precision to a float64 array, from ``array.flat[offset]`` on."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        wide = ir.VectorType(ir.DoubleType(), vector.lanes)
        target = _pointer(context, builder, array, args[0], args[1], wide)
        addend = args[2] if args[2].type == wide else builder.fpext(args[2], wide)
        builder.store(builder.fadd(builder.load(target, align=1), addend), target, align=1)

    return types.none(array, types.intp, vector), generate


@intrinsic
def square(typing_context: Any, vector: Any) -> Any:
    """Each lane times itself."""
    return vector(vector), _lanewise(lambda builder, x: builder.fmul(x, x, flags=["contract"]))


def _choose_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@intrinsic
def if_greater(typing_context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, ``then if a > b else otherwise``."""
    return _vector_among(a, b, then, otherwise)(a, b, then, otherwise), _lanewise(_choose_greater)  # type: ignore[misc]


@intrinsic
def maximum(typing_context: Any, a: Any, b: Any) -> Any:
    """In each lane, ``a if a > b else b``."""
    return a(a, b), _lanewise(lambda builder, a, b: _choose_greater(builder, a, b, a, b))


@intrinsic
def largest(typing_context: Any, vector: Any) -> Any:
    """The largest lane."""

    def emit(builder: Any, value: Any) -> Any:
        while (half := value.type.count // 2) > 0:
            positions = ir.VectorType(ir.IntType(32), half)
            low, high = (
                builder.shuffle_vector(value, value, positions(list(range(start, start + half))))
                for start in (0, half)
            )
            value = _choose_greater(builder, low, high, low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), _lanewise(emit)


@intrinsic
def exp_of_negative(typing_context: Any, vector: Any) -> Any:
    """exp(x) for x ≤ 0, to about one unit in the last place.

    With x = k·ln 2 + r, the result is a Taylor polynomial in r with k added to its exponent bits.
    Results far below rounding error are zero, as subnormal numbers would slow later arithmetic.
    """
    bits = vector.dtype.bitwidth
    mantissa_bits, degree, cutoff = (23, 7, -60.0) if bits == 32 else (52, 13, -600.0)
    ln2_high, ln2_low = 0.693359375, -2.1219444005469058e-4  # k·ln2_high is exact

    def emit(builder: Any, x: Any) -> Any:
        def constant(value: float) -> Any:
            return x.type([value] * vector.lanes)

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            signature = ir.FunctionType(x.type, [x.type] * 3)
            name = f"llvm.fmuladd.v{vector.lanes}f{bits}"
            return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])

        # Adding this number rounds to an integer, and leaves that integer in the low bits.
        rounder = constant(1.5 * 2.0**mantissa_bits)
        shifted = multiply_add(x, constant(math.log2(math.e)), rounder)
        k = builder.fsub(shifted, rounder)
        r = multiply_add(k, constant(-ln2_low), multiply_add(k, constant(-ln2_high), x))
        series = constant(1 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = multiply_add(series, r, constant(1 / math.factorial(power)))
        integers = ir.VectorType(ir.IntType(bits), vector.lanes)
        exponent = builder.shl(builder.bitcast(shifted, integers), integers([mantissa_bits] * vector.lanes))
        result = builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), x.type)
        return _choose_greater(builder, x, constant(cutoff), result, constant(0.0))

    return vector(vector), _lanewise(emit)


def aligned_empty(shape: tuple[int, ...], dtype: Any, boundary: int = 64) -> np.ndarray:
    """Allocate an array at a multiple of so many bytes, so that no vector load straddles two cache lines."""
    size = math.prod(shape)
    spare = np.empty(size + boundary // 4, dtype)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(spare.data)) % boundary // spare.itemsize
    return spare[start : start + size].reshape(shape)


def whole_vectors(n: int, dtype: Any) -> tuple[int, int]:
    """Return how many vectors of this type hold n numbers, and their lanes."""
    width = VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-n // width), width
