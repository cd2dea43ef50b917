"""Kernels, and what they take."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from types import UnionType
from typing import Any, TypeVar

from . import _dtypes, _native
from ._devices import Json
from ._errors import ArgumentError

T = TypeVar("T")
Texts = str | Iterable[str]


def listed(texts: Texts) -> list[str]:
    return [checked(text, str, "a selector or an option") for text in ([texts] if isinstance(texts, str) else texts)]


def checked(value: T, kind: type | UnionType, what: str) -> T:
    """The extension module would refuse it too, in words of its own."""
    if not isinstance(value, kind):
        raise ArgumentError(f"{what} cannot be {value!r:.60}")
    return value


@dataclass(frozen=True)
class Parameter:
    """One argument that a kernel takes."""

    name: str
    type: str
    """As the source spells it."""
    access: str
    """`value`, or for a buffer `read` or `read_write`."""
    dtype: _dtypes.DType | None
    """That of the value, or of an element of the buffer. `None` for a pointer of C to a type of unknown layout."""
    _record: Json = field(repr=False, compare=False)

    def _error(self, complaint: object) -> ArgumentError:
        return ArgumentError(f"argument `{self.name}: {self.type}` {complaint}")


class Kernel:
    """A kernel that knows its parameters and what it needs of a device. It is tied to no device, and can be pickled.

    Every constructor takes `entry`, the function to run if there are several; `name`, by which users' settings know
    the kernel; and `needs`, selectors such as `"!gpu"` that its device must match.
    """

    name: str
    parameters: tuple[Parameter, ...]
    """In the order that a launch takes them."""
    workgroup_size: tuple[int, ...] | None
    """Along x, y and z. `None` if an OpenCL driver chooses it."""

    def __init__(self, _recipe: dict[str, Any], /) -> None:
        """Use `Kernel.wgsl`, `Kernel.opencl`, `Kernel.cuda` or `Kernel.from_file`."""
        if not isinstance(_recipe, dict):
            raise ArgumentError("make a kernel with Kernel.wgsl, Kernel.opencl, Kernel.cuda or Kernel.from_file")
        self._recipe, self._native = _recipe, _native.Kernel(_recipe)
        signature = json.loads(self._native.signature)
        self.name, self._structs = self._native.name, signature["structs"]
        self.parameters = tuple(map(self._parameter, signature["parameters"]))
        self.workgroup_size = None if signature.get("has_free_workgroup_size") else tuple(signature["workgroup_size"])

    @classmethod
    def wgsl(
        cls,
        source: str,
        entry: str | None = None,
        *,
        overrides: Mapping[str, float] = {},
        aliases: Mapping[str, str] = {},
        modules: Mapping[str, str] = {},
        name: str | None = None,
        needs: Texts = (),
    ) -> "Kernel":
        """A kernel in WGSL, which runs on every backend and cannot reach outside its buffers.

        `overrides` sets `override` constants. `aliases` replaces types, as in `{"real": "f64"}`. `modules` has the
        texts that it may import, by name.
        """
        choices = {"overrides": dict(overrides), "aliases": dict(aliases), "modules": dict(modules)}
        return cls._make("wgsl", entry, name, needs, text=source, **choices)

    @classmethod
    def opencl(
        cls,
        source: str,
        entry: str | None = None,
        *,
        options: Texts = (),
        workgroup_size: int | Iterable[int] | None = None,
        name: str | None = None,
        needs: Texts = (),
    ) -> "Kernel":
        """A kernel in OpenCL C, whose parameters are read from the source. `options` go to the compiler.

        With no `workgroup_size`, here or in the source, the driver chooses one and the grid is launched exactly; but a
        kernel with local memory gets 64. A `__local` pointer is passed its number of elements.
        """
        return cls._make("opencl", entry, name, needs, text=source, **_c_choices(options, workgroup_size))

    @classmethod
    def cuda(
        cls,
        source: str,
        entry: str | None = None,
        *,
        options: Texts = (),
        workgroup_size: int | Iterable[int] | None = None,
        name: str | None = None,
        needs: Texts = (),
    ) -> "Kernel":
        """A kernel in CUDA C, whose parameters are read from the source. `options` go to NVRTC.

        With no `workgroup_size`, a block has 256 threads. The grid is rounded up to whole blocks. An
        `extern __shared__` array is a last parameter, which is passed its number of elements.
        """
        return cls._make("cuda", entry, name, needs, text=source, **_c_choices(options, workgroup_size))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        entry: str | None = None,
        *,
        overrides: Mapping[str, float] = {},
        aliases: Mapping[str, str] = {},
        options: Texts = (),
        workgroup_size: int | Iterable[int] | None = None,
        name: str | None = None,
        needs: Texts = (),
    ) -> "Kernel":
        """A `.wgsl`, `.cl` or `.cu` file, after which the kernel is named. It may import or include its neighbours."""
        choices = {"overrides": dict(overrides), "aliases": dict(aliases), **_c_choices(options, workgroup_size)}
        return cls._make(None, entry, name, needs, path=os.fspath(path), **choices)

    def dtype(self, struct: str, length: int = 0) -> _dtypes.DType:
        """The structured dtype of one of the kernel's structs, with the padding that the kernel expects.

        If the struct ends in an array of no fixed length, that gets `length` elements.
        """
        if struct not in self._structs:
            known = ", ".join(self._structs) or "none"
            raise ArgumentError(f"the parameters of kernel `{self.name}` have no struct `{struct}`; they have {known}")
        return _dtypes.dtype_of({"Struct": struct}, self._structs, length)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self._recipe,)

    def __repr__(self) -> str:
        return f"<Kernel {self.name}({', '.join(f'{it.name}: {it.type}' for it in self.parameters)})>"

    @classmethod
    def _make(cls, language: str | None, entry: str | None, name: str | None, needs: Texts, **rest: Any) -> "Kernel":
        checked(rest.get("text", ""), str, "a kernel's source")
        for scalar in rest.get("aliases", {}).values():
            checked(scalar, str, 'the type of an alias is a name such as "f32", and')
        return cls({"language": language, "entry": entry, "name": name, "needs": listed(needs), **rest})

    def _parameter(self, record: Json) -> Parameter:
        access, ty = {"Uniform": "value", "Read": "read", "ReadWrite": "read_write"}[record["access"]], record["ty"]
        if ty and "Array" in ty and access != "value":
            dtype = _dtypes.element_of(ty["Array"], self._structs)
        else:
            dtype = ty and _dtypes.dtype_of(ty, self._structs)
        return Parameter(record["name"], record["type_name"], access, dtype, record)


def _c_choices(options: Texts, size: int | Iterable[int] | None) -> dict[str, Any]:
    sizes = None if size is None else list(size) if isinstance(size, Iterable) else [size]
    if sizes is not None and not (
        1 <= len(sizes) <= 3 and all(isinstance(it, Integral) and 0 < int(it) < 2**32 for it in sizes)
    ):
        raise ArgumentError(f"a workgroup size is one to three positive numbers, and not {size}")
    return {"options": listed(options), "workgroup_size": sizes and (sizes + [1, 1])[:3]}
