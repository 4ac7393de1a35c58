"""The SIMD vector type: several numbers, one in each lane, held in the processor's registers.

Numba's own loops go through memory and vectorise only by luck. These types are LLVM's vectors,
which it maps to whatever the processor has. `integers` and `floats` hold the operations.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types

from solitario_env.jit.numba_internals import array_data

_extending: Any = extending
_Type: Any = types.Type
LANE_NUMBER = ir.IntType(32)


class Vector(_Type):  # type: ignore[misc]
    """The Numba type of `width` numbers of one kind."""

    def __init__(self, kind: Any, width: int) -> None:
        self.kind, self.width = kind, width
        super().__init__(name=f"Vector({kind}, {width})")


@_extending.register_model(Vector)
class _VectorModel(_extending.models.PrimitiveModel):  # type: ignore[misc]
    """Tells Numba that a `Vector` is one of LLVM's vectors."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.kind).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    """Emit the address of `args[0][args[1]]`, in a flat array, as a pointer to a vector."""
    data = array_data(context, builder, signature.args[0], args[0])
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


def shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    """Emit a vector made of some lanes of another."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(LANE_NUMBER, len(lanes))([*lanes]))


def splat(builder: Any, scalar: Any, vector: Any) -> Any:
    """Emit a vector with one number in every lane."""
    first = builder.insert_element(vector(ir.Undefined), scalar, LANE_NUMBER(0))
    return shuffle(builder, first, [0] * vector.count)


def llvm_call(builder: Any, name: str, *args: Any) -> Any:
    """Emit a call of one of LLVM's own functions, whose result has its first argument's type."""
    vector = args[0].type
    element = "f32" if vector.element == ir.FloatType() else str(vector.element)
    name = f"llvm.{name}.v{vector.count}{element}"
    if name not in builder.module.globals:
        ir.Function(builder.module, ir.FunctionType(vector, [arg.type for arg in args]), name)
    return builder.call(builder.module.globals[name], args)
