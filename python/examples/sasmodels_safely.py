"""Evaluates unmodified sasmodels on the best OpenCL device, where neither a model nor a driver can kill Python.

python sasmodels_safely.py sphere cylinder my_model.py
devpick use native --kernel sphere     # from now on, sasmodels' own CPU code computes that one model
"""

import os
import sys
from functools import cache

import numpy as np

import devpick

os.environ["SAS_OPENCL"] = "none"  # Importing sasmodels would otherwise load every driver into this process.
from sasmodels import core, direct_model, generate, kernel, mixture, product  # noqa: E402

LAUNCH_LIMIT = float(os.environ.get("SAS_LAUNCH_LIMIT", 60))  # seconds


def build_model(info):
    """As `sasmodels.core.build_model`, in double precision."""
    if info.composition:
        how, parts = info.composition
        models = [build_model(part) for part in parts]
        return mixture.MixtureModel(info, models) if how == "mixture" else product.ProductModel(info, *models)
    device = devpick.pick(application="sasmodels", kernels=info.id, default="opencl; native").device
    if not info.compiled or device and device.backend == "native":
        return core.build_model(info, dtype="double!")
    return Model(info)


class Model(kernel.KernelModel):
    def __init__(self, info):
        self.info, self.dtype, self.program = info, np.dtype("float64"), cache(self.compile)

    def compile(self, variant):
        source = generate.convert_type(generate.make_source(self.info)["opencl"], self.dtype)
        function = devpick.Kernel.opencl(source, generate.kernel_name(self.info, variant), name=self.info.id)
        options = {"application": "sasmodels", "kernels": function, "launch_limit": LAUNCH_LIMIT}
        return devpick.run(lambda context: context.compile(function), **options)  # on the next device, if one cannot

    def make_kernel(self, q_vectors):
        return Kernel(self, q_vectors)


class Kernel(kernel.Kernel):
    def __init__(self, model, q_vectors):
        self.model, self.info, self.dtype = model, model.info, model.dtype
        self.q, self.dim = np.stack(q_vectors, axis=-1).astype(self.dtype), f"{len(q_vectors)}d"
        self.q_input, self.nq = self, len(self.q)  # sasmodels reads `q_input.nq`

    def _call_kernel(self, call_details, values, cutoff, magnetic, radius_effective_mode):
        program = self.model.program("Iq" if self.dim == "1d" else "Imagnetic" if magnetic else "Iqxy")
        context, steps = program.context, int(call_details.num_eval)
        buffers = [context.upload(array) for array in (call_details.buffer, values, self.q)]
        result = context.zeros(2 * self.nq + 4, self.dtype)
        stride = 1_000_000 // self.nq + 1  # A long loop over sizes takes several launches, as in sasmodels.
        for start in range(0, steps, stride):
            stop = min(start + stride, steps)
            program.launch(self.nq, self.nq, start, stop, *buffers, result, float(cutoff), int(radius_effective_mode))
        self.result = result.numpy()


def main(names):
    for name in names:
        try:
            model = build_model(core.load_model_info(name))
            calculator = model.make_kernel([np.array([0.01, 0.1])])
            curve = direct_model.call_kernel(calculator, {})
            where = model.program("Iq").context.device if isinstance(model, Model) else "sasmodels' own code"
            print(f"{name}: I(q) = {curve} on {where}")
        except devpick.Error as error:
            print(f"{name}: {type(error).__name__}: {error}")
    print(*devpick.pick().problems, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or ["sphere", "cylinder"])
