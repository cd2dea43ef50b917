"""The examples, on the real sasmodels and under a real `mpirun`.

`DEVPICK_TEST_ALL_MODELS=1` compares every C model of sasmodels, which takes some minutes.
"""

import os
import re
import runpy
import shutil
import sys

import numpy as np
import pytest
from conftest import EXAMPLES, require, require_on_cpu, run
from numpy.testing import assert_allclose, assert_array_equal

import devpick

SAMPLE = ["cylinder", "core_multi_shell", "sphere@hardsphere"]
USERS_MODEL = """
parameters = [["radius", "Ang", 50, [0, 1000], "", "size"]]
Iq = "{}"
"""


def test_scale():
    assert run(sys.executable, EXAMPLES / "scale.py").startswith("[2. 4. 6.]\nchose")
    runpy.run_path(EXAMPLES / "scale.py")["test_double"]()


def test_four_ranks_share_two_devices_and_get_the_answer_of_one(tmp_path):
    pytest.importorskip("mpi4py")
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
    variables = {"POCL_DEVICES": "pthread pthread", "DEVPICK_DEVICE": require_on_cpu("opencl")}
    for ranks in ["1", "4"]:
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks]
        printed = run(*launcher, sys.executable, EXAMPLES / "mpi_mandelbrot.py", tmp_path / ranks, **variables)
    assert re.findall(r"\(opencl:\d+\.(\d)\)", printed) == ["0", "1", "0", "1"]
    alone, together = np.load(tmp_path / "1.npy"), np.load(tmp_path / "4.npy")
    assert (alone.shape, alone.min(), alone.max()) == ((384, 512), 1, 256)
    assert_array_equal(together, alone)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAS_DLL_PATH", str(tmp_path_factory.mktemp("dll")))
        patch.setenv("SAS_OPENCL", "none")
        pytest.importorskip("sasmodels")
        require("opencl")
        yield runpy.run_path(EXAMPLES / "sasmodels_safely.py")


def pytest_generate_tests(metafunc):
    if "model_name" in metafunc.fixturenames:
        names = SAMPLE
        if os.environ.get("DEVPICK_TEST_ALL_MODELS"):
            os.environ["SAS_OPENCL"] = "none"
            from sasmodels.core import list_models

            names = sorted({*SAMPLE, *list_models("c")})
        metafunc.parametrize("model_name", names)


def test_a_model_agrees_with_sasmodels_own_code(example, model_name):
    core, call = example["core"], example["direct_model"].call_kernel
    info, q = core.load_model_info(model_name), np.geomspace(0.002, 0.4, 37)
    ours, theirs = example["build_model"](info), core.build_model(info, dtype="double!")
    assert type(getattr(ours, "P", ours)) is example["Model"]
    spread = {f"{name}_pd{key}": it for name in sorted(info.parameters.pd_1d)[:1] for key, it in [("", 0.1), ("_n", 9)]}
    cases = [([q], {}), ([q], spread)]
    if model_name == "cylinder" or "DEVPICK_TEST_ALL_MODELS" in os.environ and info.parameters.has_2d:
        cases.append(([q, q[::-1]], spread))
    if model_name == "cylinder":
        cases.append(([q, q[::-1]], {"sld_M0": 3.0, "up_frac_i": 0.3}))
    for vectors, parameters in cases:
        expected = call(theirs.make_kernel(vectors), parameters)
        assert np.isfinite(expected).all()
        assert_allclose(call(ours.make_kernel(vectors), parameters), expected, rtol=1e-8)


def test_broken_models_and_drivers_leave_python_running(example, tmp_path, crashing_driver):
    (tmp_path / "stray.py").write_text(USERS_MODEL.format("return *(pglobal volatile double*)(long)radius;"))
    (tmp_path / "endless.py").write_text(USERS_MODEL.format("volatile double x = q; while (x > 0); return x;"))
    devpick.use("native", kernel="sphere")
    names = [tmp_path / "stray.py", tmp_path / "endless.py", tmp_path / "stray.py", "fuzzy_sphere", "sphere"]
    printed = run(sys.executable, EXAMPLES / "sasmodels_safely.py", *names, **crashing_driver, SAS_LAUNCH_LIMIT="8")
    expected = [
        r"stray.py: CrashedError: .*SIGSEGV",
        r"endless.py: TimeoutError: .*timed out after 8s",
        r"stray.py: NoDeviceError: (.|\n)*crash",
        r"fuzzy_sphere: I\(q\) = \[[\d. e+-]*\] on .*\(opencl:",
        r"sphere: I\(q\) = \[[\d. e+-]*\] on sasmodels' own code",
        r"broken.icd: .*SIGSEGV",
    ]
    assert re.search("(.|\n)*".join(expected), printed), printed
