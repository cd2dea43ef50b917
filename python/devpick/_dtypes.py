"""A kernel's types as NumPy's dtypes, and Python's values as their bytes."""

import struct
from collections.abc import Callable, Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._devices import Json
from ._errors import ArgumentError

DType = np.dtype[Any]

_SCALARS: dict[str, DType] = {
    name: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name in ["f16", "f32", "f64", "i32", "u32", "i64", "u64"]
}
_NUMBERS = {dtype: (name, 1) for name, dtype in _SCALARS.items()}
_NUMBERS |= {np.dtype(np.complex64): ("f32", 2), np.dtype(np.complex128): ("f64", 2)}


def numbers_of(dtype: DType) -> tuple[str, int] | None:
    """The kernel's name for the numbers that an element consists of, and how many they are."""
    return _NUMBERS.get(dtype)


def storable(dtype: DType) -> DType:
    """Refuses a dtype whose bytes would mean nothing to a device."""
    if dtype.hasobject or dtype.itemsize == 0:
        raise ArgumentError(f"an array of {dtype} cannot go to a device")
    if dtype != dtype.newbyteorder("="):
        raise ArgumentError(f"{dtype} has the wrong byte order: convert it with `.astype(dtype.newbyteorder('='))`")
    return dtype


def array_of(data: ArrayLike) -> NDArray[Any]:
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        raise ArgumentError("a device has no masked arrays: pass `array.filled(…)`")
    array = np.asarray(data)
    storable(array.dtype)
    return array


def dtype_of(ty: Json, structs: Json, length: int = 0) -> DType:
    """`ty` is a `DataType` of the library. An array of no fixed length gets `length` elements."""
    [(kind, it)] = ty.items()
    match kind:
        case "Scalar":
            return _SCALARS[it]
        case "SmallInteger":
            return np.dtype(f"{'i' if it['is_signed'] else 'u'}{it['bytes']}")
        case "Vector":
            return np.dtype((_SCALARS[it["scalar"]], (it["length"],)))
        case "Matrix":
            return np.dtype((_SCALARS[it["scalar"]], (it["columns"], 2 if it["rows"] == 2 else 4)))
        case "Array":
            element = element_of(it, structs)
            return np.dtype((element.base, (length if it["length"] is None else it["length"], *element.shape)))
    members = structs[it]["members"]
    formats = [dtype_of(member["ty"], structs, length) for member in members]
    names, offsets = ([member[key] for member in members] for key in ["name", "offset"])
    size = max(structs[it]["size"], offsets[-1] + formats[-1].itemsize)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def element_of(array: Json, structs: Json) -> DType:
    element = dtype_of(array["element"], structs)
    # Only a vector of three is smaller than its stride.
    return element if element.itemsize == array["stride"] else np.dtype((element.base, (4,)))


def encoder(dtype: DType) -> Callable[[Any], bytes]:
    """Makes the bytes of a value, or raises `TypeError` with the rest of a sentence about the argument.

    Python's own numbers take the type that is wanted, if it can hold them. NumPy's must already have it.
    """
    if dtype.names is not None:
        return _struct_encoder(dtype)
    return _array_encoder(dtype) if dtype.shape else _number_encoder(dtype)


def _number_encoder(dtype: DType) -> Callable[[Any], bytes]:
    pack = struct.Struct(dtype.char).pack if dtype.kind in "iu" else None
    pack_float = struct.Struct(f"={dtype.char}").pack if dtype.kind == "f" else None

    def encode(value: Any) -> bytes:
        try:
            if type(value) is float and pack_float:
                return pack_float(value)
            if isinstance(value, int) and pack:
                return pack(value)
            if isinstance(value, int) and pack_float:
                if np.frombuffer(encoded := pack_float(value), dtype).item() != value:
                    raise OverflowError
                return encoded
        except (OverflowError, struct.error):
            raise TypeError(f"cannot hold {value}") from None
        if isinstance(value, np.generic | np.ndarray) and (value.dtype, value.shape) == (dtype, ()):
            return value.tobytes()
        hint = ": convert it with `.item()`" if isinstance(value, np.generic) and value.dtype.kind == dtype.kind else ""
        raise TypeError(f"takes {dtype}, and was given {describe(value)}{hint}")

    return encode


def _array_encoder(dtype: DType) -> Callable[[Any], bytes]:
    length, encode_element = dtype.shape[0], encoder(np.dtype((dtype.base, dtype.shape[1:])))

    def encode(value: Any) -> bytes:
        if isinstance(value, np.ndarray) and (value.dtype, value.shape) == (dtype.base, dtype.shape):
            return value.tobytes()
        if not isinstance(value, list | tuple) or len(value) != length:
            raise TypeError(f"takes {dtype.base} of shape {dtype.shape}, and was given {describe(value)}")
        return b"".join(map(encode_element, value))

    return encode


def _struct_encoder(dtype: DType) -> Callable[[Any], bytes]:
    members = {name: (encoder(field[0]), field[1]) for name, field in (dtype.fields or {}).items()}

    def encode(value: Any) -> bytes:
        if isinstance(value, np.void | np.ndarray) and (value.dtype, value.size) == (dtype, 1):
            return value.tobytes()
        if not isinstance(value, Mapping) or value.keys() != members.keys():
            given = f"one of {list(value)}" if isinstance(value, Mapping) else describe(value)
            raise TypeError(f"takes a dict of {list(members)} or a record of its dtype, and was given {given}")
        encoded = bytearray(dtype.itemsize)
        for name, (encode_member, offset) in members.items():
            try:
                member = encode_member(value[name])
            except TypeError as complaint:
                raise TypeError(f"has the member `{name}`, which {complaint}") from None
            encoded[offset : offset + len(member)] = member
        return bytes(encoded)

    return encode


def describe(value: Any) -> str:
    if isinstance(value, np.generic):
        return f"a numpy.{value.dtype}"
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} of shape {value.shape}"
    return f"a {type(value).__name__}" + (f" of {len(value)}" if isinstance(value, Sized) else "")
