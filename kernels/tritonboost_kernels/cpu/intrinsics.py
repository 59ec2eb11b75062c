"""What compiled loops need from LLVM's IR: atomics, calls by address, and quick allocation."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_INT64 = ir.IntType(64)
_TASK = ir.FunctionType(ir.IntType(32), [_INT64] * 3)


def _on_cell(board, n_operands, emit):
    """The signature and code of an operation on `board[row, column]`, an integer."""

    def generate(context, builder, signature, values):
        array = context.make_array(board)(context, builder, values[0])
        cell = cgutils.get_item_pointer(context, builder, board, array, values[1:3])
        return emit(builder, cell, *values[3:])

    return board.dtype(board, types.int64, types.int64, *[board.dtype] * n_operands), generate


@intrinsic
def atomic_load(typing, board, row, column):
    """The cell's value, and with it all that its writer wrote before."""
    return _on_cell(board, 0, lambda builder, cell: builder.load_atomic(cell, "seq_cst", 8))


@intrinsic
def atomic_add(typing, board, row, column, value):
    """Add to the cell, and return its old value."""
    return _on_cell(board, 1, lambda builder, *pair: builder.atomic_rmw("add", *pair, "seq_cst"))


@intrinsic
def atomic_swap(typing, board, row, column, value):
    """Write the cell, and return its old value."""
    return _on_cell(board, 1, lambda builder, *pair: builder.atomic_rmw("xchg", *pair, "seq_cst"))


@intrinsic
def compare_and_swap(typing, board, row, column, expected, value):
    """Write the cell if it holds `expected`. Returns 1 if it did."""

    def emit(builder, *operands):
        return builder.zext(builder.extract_value(builder.cmpxchg(*operands, "seq_cst"), 1), _INT64)

    return _on_cell(board, 2, emit)


@intrinsic
def call_address(typing, address, first, second, third):
    """Call a C function of up to three integers or pointers. It ignores those that it lacks."""

    def generate(context, builder, signature, values):
        return builder.call(builder.inttoptr(values[0], _TASK.as_pointer()), values[1:])

    return types.int32(*[types.int64] * 4), generate


def _allocation(shape, dtype, clears):
    """The signature and code of `empty` or `zeros`."""
    is_flat = isinstance(shape, types.Integer)
    shape = types.intp if is_flat else types.UniTuple(types.intp, len(shape))
    kind = types.Array(dtype.instance_type, 1 if is_flat else len(shape), "C")

    def generate(context, builder, signature, values):
        from numba.np.arrayobj import _empty_nd_impl  # slow to import, and needed only to compile

        lengths = [values[0]] if is_flat else cgutils.unpack_tuple(builder, values[0])
        array = _empty_nd_impl(context, builder, kind, lengths)
        if clears:
            cgutils.memset(builder, array.data, builder.mul(array.nitems, array.itemsize), 0)
        return array._getvalue()

    return kind(shape, dtype), generate


@intrinsic
def empty(typing, shape, dtype):
    """`np.empty`, which Numba would compile anew for each type and constant shape."""
    return _allocation(shape, dtype, clears=False)


@intrinsic
def zeros(typing, shape, dtype):
    """`np.zeros`, likewise."""
    return _allocation(shape, dtype, clears=True)


def call_compiled(context, builder, function, kinds, values, propagate=True):
    """Emit a call of a Numba function. Without `propagate`, its status is returned, not raised."""
    signature = types.Dispatcher(function).get_call_type(context.typing_context, kinds, {})
    result = function.overloads[signature.args]
    context.add_linking_libs([result.library])
    call = context.call_internal if propagate else context.call_internal_no_propagate
    return call(builder, result.fndesc, signature, values)


def pack_task(context, builder, function, kind, arguments):
    """Two addresses, for `call_address(entry, packed, task, n_tasks)`.

    `packed` is a copy of the tuple `arguments` on the stack. `entry` is a new C function that calls
    `function(task, n_tasks, *arguments)`, and returns 1 if that raised.
    """
    packed = cgutils.alloca_once_value(builder, _borrow(context, builder, kind, arguments))
    entry = ir.Function(builder.module, _TASK, builder.module.get_unique_name("task"))
    entry.linkage = "internal"
    inner = ir.IRBuilder(entry.append_basic_block())
    values = cgutils.unpack_tuple(inner, inner.load(inner.inttoptr(entry.args[0], packed.type)))
    plain = [types.unliteral(each) for each in kind]
    values = [context.cast(inner, *each) for each in zip(values, kind, plain, strict=True)]
    status, _ = call_compiled(
        context, inner, function.dispatcher, (types.int64, types.int64, *plain),
        [*entry.args[1:], *values], propagate=False,
    )  # fmt: skip
    inner.ret(inner.zext(status.is_error, _TASK.return_type))
    return builder.ptrtoint(entry, _INT64), builder.ptrtoint(packed, _INT64)


def _borrow(context, builder, kind, value):
    """`value` with arrays that count no references, for which threads would contend."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    for index, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        borrowed = _borrow(context, builder, member, builder.extract_value(value, index))
        value = builder.insert_value(value, borrowed, index)
    return value
