"""The tests run on the installed package, with none of the user's settings. Those that lack a device are skipped.

`DEVPICK_TEST_REQUIRE=opencl,wgpu` makes it a failure if one of those backends has no device.
"""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import devpick

EXAMPLES = Path(__file__).parent.parent / "examples"
SCALE = """
@group(0) @binding(0) var<uniform> factor: f32;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(64)
fn scale(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) { values[id.x] *= factor; }
}"""


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["DEVPICK_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["DEVPICK_SYSTEM_CONFIG"] = os.devnull
    os.environ.pop("DEVPICK_DEVICE", None)


@pytest.fixture(autouse=True)
def _own_config(tmp_path, monkeypatch):
    monkeypatch.setenv("DEVPICK_CONFIG", str(tmp_path / "config.toml"))


def require(backend):
    """A selector for the backend, or else a skip."""
    if devpick.pick(backend).device is None:
        required = backend in os.environ.get("DEVPICK_TEST_REQUIRE", "").split(",")
        (pytest.fail if required else pytest.skip)(f"no {backend} device")
    return backend


def require_on_cpu(backend):
    """For a kernel that crashes or never ends, which a GPU is spared."""
    if devpick.pick(selector := f"{require(backend)},!gpu").device is None:
        pytest.skip(f"no {backend} device but a GPU")
    return selector


@pytest.fixture(params=["mock", "native", "isolated", "opencl", "wgpu", "cuda"])
def context(request):
    match request.param:
        case "mock":
            return devpick.open(devpick.Mock())
        case "isolated":
            return devpick.open("native", isolate=True)
    return devpick.open(require(request.param))


@pytest.fixture
def mock():
    return devpick.open(devpick.Mock())


@pytest.fixture
def native():
    return devpick.open("native")


def run(*command, **variables):
    """What a program prints. It must succeed."""
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def script(tmp_path):
    """Runs Python in a process of its own."""

    def run_script(text, *arguments, **variables):
        prelude = f"import os, sys, numpy as np, devpick\nSCALE = {SCALE!r}\n"
        (tmp_path / "script.py").write_text(prelude + textwrap.dedent(text))
        return run(sys.executable, tmp_path / "script.py", *arguments, **variables)

    return run_script


@pytest.fixture
def crashing_driver(tmp_path):
    """The variables for a machine that has PoCL, and before it a driver that segfaults as it is loaded."""
    vendors, pocl = tmp_path / "vendors", [*Path("/etc/OpenCL/vendors").glob("*pocl*")]
    require("opencl")
    if not pocl:
        pytest.skip("PoCL is not installed")
    vendors.mkdir()
    (tmp_path / "broken.c").write_text("__attribute__((constructor)) void load(void) { *(volatile int*)0 = 1; }")
    run("cc", "-shared", "-fPIC", "-o", tmp_path / "libbroken.so", tmp_path / "broken.c")
    (vendors / "broken.icd").write_text(str(tmp_path / "libbroken.so"))
    (vendors / "pocl.icd").write_text(pocl[0].read_text())
    return {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": "", "DEVPICK_CACHE_DIR": str(tmp_path / "cache")}
