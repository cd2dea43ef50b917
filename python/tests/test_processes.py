"""Threads, signals and child processes."""

import contextlib
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import SCALE, require, require_on_cpu

import devpick

ENDLESS = """@group(0) @binding(0) var<storage, read_write> x: atomic<u32>;
    @compute @workgroup_size(1) fn spin() { while atomicLoad(&x) == 0 {} }"""


def test_threads_share_a_context(context):
    program, shared = context.compile(devpick.Kernel.wgsl(SCALE)), context.upload(np.float32([1]))

    def work(number):
        own = context.upload(np.float32([number]))
        for _ in range(10):
            program.launch(1, 2.0, own)
            program.launch(1, 2.0, shared)
        return own.numpy().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [1024 * number for number in range(8)]
    assert shared.numpy() == [2.0**80]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
@pytest.mark.parametrize("wait", ["x.numpy()", "while True: program.launch(1, x); context.zeros(5, 'u4')"])
@pytest.mark.parametrize(("backend", "isolate"), [("native", ""), ("native", "yes"), ("opencl", "")])
def test_ctrl_c_ends_a_wait_and_python_can_still_exit(script, backend, isolate, wait):
    # The timer's thread needs the GIL to send its signal.
    text = f"""
        import signal, threading
        context = devpick.open(sys.argv[1], isolate=bool(sys.argv[2]))
        program, x = context.compile(devpick.Kernel.wgsl({ENDLESS!r})), context.zeros(1, "u4")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for attempt in range(2):
            try:
                threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
                program.launch(1, x)
                {wait}
            except KeyboardInterrupt:
                print("interrupted")
        del program, x, context
        print(devpick.open("native").upload([1, 2]).numpy())"""
    assert script(text, require_on_cpu(backend), isolate) == "interrupted\ninterrupted\n[1 2]\n"


def test_dropping_a_busy_context_does_not_block(script):
    text = f"""
        context = devpick.open(sys.argv[1])
        context.compile(devpick.Kernel.wgsl({ENDLESS!r})).launch(1, context.zeros(1, "u4"))
        del context
        print("on we go", flush=True)
        os._exit(0)"""
    assert script(text, require_on_cpu("opencl")) == "on we go\n"


@pytest.mark.parametrize("ending", ["del context", "pass"])
def test_python_exits_cleanly_with_work_queued(script, tmp_path, ending):
    text = f"""
        context = devpick.open("opencl")
        context.compile(devpick.Kernel.wgsl(SCALE)).launch(64, 2.0, context.zeros(64, "f4"))
        {ending}
        print("done")"""
    require("opencl")
    assert script(text, POCL_CACHE_DIR=str(tmp_path)) == "done\n"


def test_no_launch_is_lost_when_another_thread_moves_the_context():
    context = devpick.open(require("opencl"))
    program, values = context.compile(devpick.Kernel.wgsl(SCALE.replace("*=", "+="))), context.zeros(1, "f4")
    with ThreadPoolExecutor(1) as pool:
        compiling, launches = pool.submit(context.compile, devpick.Kernel.opencl("kernel void k() {}")), 0
        while not compiling.done():
            with contextlib.suppress(devpick.CancelledError, devpick.ArgumentError):
                program.launch(1, 1.0, values)
                launches += 1
    assert compiling.result().context.is_isolated and values.numpy() == [launches]


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("backend", ["native", "opencl", "cuda"])
def test_multiprocessing(script, backend, method):
    text = """
        import multiprocessing

        def work(kernel, factor):
            context = devpick.open(sys.argv[1])
            values = context.upload(np.float32([1, 2]))
            context.compile(kernel).launch(2, factor, values)
            return values.numpy().tolist()

        def use_the_parents():
            try:
                return inherited.numpy().tolist()
            except devpick.DeviceLostError as error:
                return "fork" in str(error)

        if __name__ == "__main__":
            kernel, inherited = devpick.Kernel.wgsl(SCALE), devpick.open(sys.argv[1]).upload([7])
            work(kernel, 1)
            with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
                print(pool.starmap(work, [(kernel, 2), (kernel, 3)]), work(kernel, 4))
                if sys.argv[2] == "fork":
                    print(pool.apply(use_the_parents))"""
    inherited = "" if method == "spawn" else "[7]\n" if backend == "native" else "True\n"
    assert script(text, require(backend), method) == "[[2.0, 4.0], [3.0, 6.0]] [4.0, 8.0]\n" + inherited
