import numpy as np
import pytest
from numpy.testing import assert_array_equal

import devpick

CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
ARRAYS = [
    CUBE,
    CUBE.T,
    CUBE[::-1, 1:, ::2],
    np.broadcast_to(CUBE[0, 0], (2, 5)),
    CUBE[:0],
    np.array(1.5),
    np.array([1 + 2j], np.complex64),
    np.array([True, False, True]),
    np.array([(1, 2.0)], [("a", "i1"), ("b", "f8")]),
    np.frombuffer(bytes(range(9)), np.int32, offset=1),
]


def test_any_shape_and_stride_comes_back_as_it_went(context):
    for array in ARRAYS:
        buffer = context.upload(array)
        assert (buffer.shape, buffer.dtype, buffer.nbytes) == (array.shape, array.dtype, array.nbytes)
        assert_array_equal(buffer.numpy(), array, strict=True)
        assert_array_equal(np.asarray(buffer.copy()), array, strict=True)


def test_zeros_and_write(context):
    buffer = context.zeros((5, 4, 3), "f4")
    assert_array_equal(buffer.numpy(), np.zeros((5, 4, 3), "f4"), strict=True)
    buffer.write(CUBE.T)
    assert_array_equal(buffer.numpy(), CUBE.T)
    for wrong in [CUBE, CUBE.T.astype("f8")]:
        with pytest.raises(devpick.ArgumentError, match="cannot be overwritten"):
            buffer.write(wrong)


@pytest.mark.parametrize(
    "array",
    [
        np.array([None]),
        np.zeros(2, ">f4"),
        np.zeros(1, [("a", ">i4", 2)]),
        np.ma.array([1.0], mask=True),
        np.zeros(1, "V0"),
    ],
)
def test_what_a_device_would_misread_is_refused(mock, array):
    with pytest.raises(devpick.ArgumentError):
        mock.upload(array)


def test_a_buffer_too_large_is_a_memory_error(context):
    for length in [2**50, 2**70]:
        with pytest.raises(MemoryError):
            context.zeros(length, "f4")


def agrees_with_numpy(context, dtype):
    # These sums overflow 32-bit integers, and are exact in floats.
    top = 2**30 if np.dtype(dtype).kind in "iu" else 1000
    array = np.random.default_rng(1).integers(0 if dtype[0] == "u" else -top // 2, top, (7, 43)).astype(dtype)
    buffer = context.upload(array)
    for method in ["sum", "min", "max", "argmin", "argmax"]:
        ours, numpys = getattr(buffer, method)(), getattr(array, method)()
        assert getattr(np, method)(buffer) == ours
        assert (ours, type(ours)) == (numpys, type(numpys)), method
    assert_array_equal(buffer.cumsum().numpy(), array.cumsum(), strict=True)
    assert buffer.sort() is None
    assert_array_equal(buffer.numpy(), np.sort(array), strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u4", "i8", "u8"])
def test_methods_mean_what_numpys_do(mock, dtype):
    agrees_with_numpy(mock, dtype)


def test_methods_work_on_each_backend(context):
    agrees_with_numpy(context, "i4")


def test_nans_and_emptiness_are_as_in_numpy(mock):
    values = mock.upload(np.float32([3, -np.nan, -np.inf, 1]))
    assert np.isnan(values.max()) and values.argmin() == 1
    values.sort()
    assert_array_equal(values.numpy(), [-np.inf, 1, 3, np.nan])
    empty = mock.zeros((2, 0), "i4")
    empty.sort()
    assert (empty.sum(), empty.cumsum().shape) == (0, (0,))
    with pytest.raises(ValueError):
        empty.max()
    for dtype in ["i2", "f2", "c8"]:
        with pytest.raises(TypeError, match="cannot be summed"):
            mock.zeros(4, dtype).sum()
