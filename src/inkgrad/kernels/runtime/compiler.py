"""How a kernel becomes machine code: from Python through Numba, or from LLVM's own language."""

import functools
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any, cast

import numba
from llvmlite import binding as llvm
from numba import extending
from numba.core import caching, ccallback, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock

from inkgrad.kernels.runtime import cache

CONFIG: Any = numba.config
# Not fastmath=True, which would delete NaN checks.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nsz"}}

# Defines an operation by the LLVM code that it emits. Its first parameter is Numba's, and callers leave it out.
intrinsic: Callable[..., Any] = extending.intrinsic


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call `function`. It stays an ordinary function for Python."""
    return cast(Function, extending.register_jitable(**_OPTIONS)(function))


def compile_native(function: Callable[..., None], arguments: Sequence[Any]) -> Any:
    """Return `function` as a C function of these Numba types, from the cache if it is there."""
    native: Any = ccallback.CFunc(function, (tuple(arguments), numba.void), {}, _OPTIONS)
    native._cache = _SealedCache(f"{function.__name__}-{cache.digest(f'{function.__module__}{arguments}')}")
    native.compile()
    return native


class _SealedCache(caching.NullCache):
    """In place of Numba's own, which misses edits to a callee and runs whatever a damaged file holds."""

    def __init__(self, name: str) -> None:
        self.name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (stored := cache.fetch(self.name)) is None:
            _announce()
            return None
        context.refresh()
        return cast(Any, compiler.CompileResult)._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, result: Any) -> None:
        cache.store(self.name, serialize.dumps(result._reduce()))


def compile_generated(description: str, write: Callable[[str], str]) -> int:
    """The address of the function that `write(name)` gives in LLVM's language. `description` must decide it."""
    name = f"loop_{cache.digest(description)}"
    with global_compiler_lock:
        machine, engine, known = _linker()
        if name not in known:
            if (code := cache.fetch(name)) is None:
                module = llvm.parse_assembly(write(name))
                module.triple, module.data_layout = machine.triple, str(machine.target_data)
                cache.store(name, code := machine.emit_object(module))
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            known[name] = engine.get_function_address(name)
        return known[name]


@functools.cache
def _linker() -> tuple[Any, Any, dict[str, int]]:
    """(what makes machine code, what loads it, the addresses so far)"""
    triple, processor, features = cache.TARGET
    target = llvm.Target.from_triple(triple)
    settings = {"reloc": "static" if target.name.startswith("x86") else "default", "codemodel": "jitdefault"}
    machine, owned = (target.create_target_machine(processor, features, 2, jit=True, **settings) for _ in range(2))
    return machine, llvm.create_mcjit_compiler(llvm.parse_assembly(""), owned), {}


@functools.cache
def _announce() -> None:
    print("Compiling kernels for this processor. Later runs reuse them.", file=sys.stderr, flush=True)
