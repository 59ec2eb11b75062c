"""Explicit vectors for Numba, for the loops that its compiler cannot vectorise by itself.

A `Vector` is a few numbers of one type, which operators treat lane by lane, as NumPy treats an
array: a scalar operand takes the vector's type. LLVM maps them to the processor's registers,
whichever it has. An `index` is a tuple that names the first cell in a row-major array, unchecked.
"""

import operator

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_INT32 = ir.IntType(32)


class Vector(types.Type):
    """Numba's type of `LANES` numbers."""

    def __init__(self, dtype):
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, kind):
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, LANES))


def _lanes(numbers):
    numbers = list(numbers)
    return ir.Constant(ir.VectorType(_INT32, len(numbers)), numbers)


def _spread(context, builder, value, kind, vector):
    """A scalar in every lane of the type `vector`. A vector stays as it is."""
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, kind, vector.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, empty, _lanes([0] * LANES))


def _define(operation, for_integers, for_floats=None, gives_mask=False):
    """Give vectors a binary operator, from the LLVM instructions for each kind of number."""

    @type_callable(operation)
    def find_type(context):
        def typer(left, right):
            if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
                return Vector(types.boolean) if gives_mask else left

        return typer

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def generate(context, builder, signature, values):
        vector, other = signature.args
        name, *first = (for_floats if vector.dtype in types.real_domain else for_integers).split()
        right = _spread(context, builder, values[1], other, vector)
        return getattr(builder, name)(*first, values[0], right)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, None, "fdiv")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr")
for _operation, _sign in (operator.lt, "<"), (operator.gt, ">"), (operator.ge, ">="):
    _define(_operation, f"icmp_signed {_sign}", f"fcmp_ordered {_sign}", gives_mask=True)
_define(operator.ne, "icmp_signed !=", "fcmp_unordered !=", gives_mask=True)


@intrinsic
def full(typing, value):
    """A vector with `value`, and its type, in every lane."""
    vector = Vector(types.unliteral(value))
    return vector(vector.dtype), lambda context, builder, _, values: _spread(
        context, builder, values[0], vector.dtype, vector
    )


@intrinsic
def where(typing, mask, chosen, other):
    """`chosen` in the lanes of `mask`, and in the rest `other`, which may be a scalar."""
    return chosen(mask, chosen, other), lambda context, builder, _, values: builder.select(
        *values[:2], _spread(context, builder, values[2], other, chosen)
    )


@intrinsic
def any_lane(typing, mask):
    """Whether any lane of `mask` is true."""
    bits = ir.IntType(LANES)
    return types.boolean(mask), lambda context, builder, _, values: builder.icmp_unsigned(
        "!=", builder.bitcast(values[0], bits), bits(0)
    )


@intrinsic
def lane(typing, vector, number):
    """The value in one lane."""
    return vector.dtype(
        vector, types.int64
    ), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def view(typing, vector, dtype):
    """The same bits as another type of the same size."""
    result = Vector(dtype.instance_type)
    return result(vector, dtype), lambda context, builder, _, values: builder.bitcast(
        values[0], context.get_value_type(result)
    )


@intrinsic
def narrow(typing, vector):
    """float64 rounded to float32."""
    result = Vector(types.float32)
    return result(vector), lambda context, builder, _, values: builder.fptrunc(
        values[0], context.get_value_type(result)
    )


def _address(context, builder, signature, values, n_cells, place=0):
    """A pointer to `n_cells` cells, from the array and the index at `place` in the arguments."""
    kind, index = signature.args[place : place + 2]
    assert kind.layout == "C" and len(index) == kind.ndim
    array = context.make_array(kind)(context, builder, values[place])
    parts = zip(cgutils.unpack_tuple(builder, values[place + 1]), index, strict=True)
    indices = [context.cast(builder, *part, types.intp) for part in parts]
    cell = cgutils.get_item_pointer(context, builder, kind, array, indices)
    cells = ir.VectorType(context.get_value_type(kind.dtype), n_cells)
    return builder.bitcast(cell, cells.as_pointer())


@intrinsic
def load(typing, array, index):
    """`LANES` neighbouring cells."""
    return Vector(array.dtype)(
        array, index
    ), lambda context, builder, signature, values: builder.load(
        _address(context, builder, signature, values, LANES), align=1
    )


@intrinsic
def load_pairs(typing, array, index):
    """`LANES` neighbouring pairs of cells, as a vector of the first and one of the second."""
    result = types.UniTuple(Vector(array.dtype), 2)

    def generate(context, builder, signature, values):
        cells = builder.load(_address(context, builder, signature, values, 2 * LANES), align=1)
        halves = [_lanes(range(first, 2 * LANES, 2)) for first in range(2)]
        return context.make_tuple(
            builder, result, [builder.shuffle_vector(cells, cells, each) for each in halves]
        )

    return result(array, index), generate


@intrinsic
def store(typing, array, index, vector):
    """Write `LANES` neighbouring cells."""

    def generate(context, builder, signature, values):
        builder.store(values[2], _address(context, builder, signature, values, LANES), align=1)

    return types.none(array, index, Vector(array.dtype)), generate


@intrinsic
def add_pair(typing, array, index, first, second):
    """Add two integers to two neighbouring cells, in one instruction."""

    def generate(context, builder, signature, values):
        cells = _address(context, builder, signature, values, 2)
        pair = held = builder.load(cells, align=1)
        for place in range(2):
            pair = builder.insert_element(pair, values[2 + place], _INT32(place))
        builder.store(builder.add(held, pair), cells, align=1)

    return types.none(array, index, array.dtype, array.dtype), generate


@intrinsic
def prefetch(typing, array, index):
    """Start to bring a cell into the cache. The index may lie outside the array."""

    def generate(context, builder, signature, values):
        cell = builder.bitcast(_address(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cell.type, *[_INT32] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [cell, *map(_INT32, (0, 3, 1))])  # to read, soon, as data

    return types.none(array, index), generate
