"""Prints the largest relative difference between a saved `devpick demo --json` and sasmodels in double precision."""

import json
import sys

import numpy
from sasmodels.core import build_model, load_model_info
from sasmodels.direct_model import call_kernel
from sasmodels.generate import set_integration_size

with open(sys.argv[1], encoding="utf-8") as file:
    demo = json.load(file)
info = load_model_info("cylinder")
# Left alone, sasmodels chooses the number of angles for each q.
set_integration_size(info, demo["angles"])
kernel = build_model(info, dtype="double", platform="dll").make_kernel([numpy.array(demo["q"])])
theirs = call_kernel(kernel, demo["model"], cutoff=0)
print(numpy.max(numpy.abs(numpy.array(demo["intensity"]) / theirs - 1)))
