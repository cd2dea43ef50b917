#!/usr/bin/env bash
# Starts each target's corpus from the project's own samples, and a dictionary from the strings in its parser.
set -euo pipefail
cd "$(dirname "$0")"
mkdir -p corpus/{selector,config,tools,inventory,npy,protocol}

seed() {
    local target=$1 count=0
    shift
    for text; do printf '%b' "$text" >"corpus/$target/seed$((count += 1))"; done
}

words() {
    local target=$1
    shift
    grep -rhoE '"[][A-Za-z0-9_.:#=<>/ -]{2,40}"' "$@" | sort -u >"corpus/$target.dict"
}

seed selector '4090; gpu,!display; native' 'name="H200 (a,b)",memory>=4GiB' 'pci=0:65:0.0;uuid=GPU-1a;opencl:1.0'
words selector ../core/src/{selector,device}

seed config 'cpu\n# mine\ndevice = "gpu; auto" # why\ndeny = ["a"]\n[app.fit]\ncautious = True\n[app.fit.kernel.sphere]\ndevice = "b"\n' \
    'name="a"\napp = { Fit = { device = "a", kernel.sphere.device = "b" } }\nkernel.cylinder.device = """\ncpu"""\n' \
    'x\nformat = 1\n[kernel]\ncylinder = { launch_limit = 1.5 }\n[app]\nfit.device = "a"\n'
words config ../core/src/config

seed tools 'PYOPENCL_CTX=0:0,1\nSAS_OPENCL=cuda:0\n' 'PYOPENCL_TEST=nv:0;-1\n' 'OCL_TYPE=GPU\nOCL_POSITION=0\nWGPU_BACKEND=vk\n' \
    'BOOST_COMPUTE_DEFAULT_DEVICE=H\nCUDA_VISIBLE_DEVICES=0,GPU-1\n' 'JAVA_TOOL_OPTIONS=-Dcom.aparapi.executionMode=GPU,JTP\n' \
    '{"device": "gpu", "backend": {"type": "opencl", "platform": 1, "device": 0}}'
words tools ../core/src/compat

device='{"id":"a","position":"cuda:0","backend":"cuda","platform":"p","name":"n","vendor":"v","class":"gpu","pci":"1:2.0","properties":{"a":[1]}}'
machine='{"format":1,"platforms":[{"backend":"cuda","name":"p","devices":['"$device,${device/cuda:0/cuda:1}"']}],"problems":[]}'
seed inventory "$machine" "${machine/\"a\",/\"b\",}" 'Platform #0: A\n `-- Device #0: B\n' \
    'GPU0:\n vendorID = 0x10de\n deviceType = PHYSICAL_DEVICE_TYPE_CPU\n deviceName = a\n'
for sample in ../import/tests/h200-* ../tests/inventories/*; do
    head -c 4096 "$sample" >"corpus/inventory/${sample##*/}"
done
words inventory ../import/src ../core/src/{opencl,knowledge} ../tests/inventories

seed npy "{'descr': '>f4', 'fortran_order': True, 'shape': (2, 1), }\n12345678" \
    "{'descr': [('a', '<u1', (2,)), ('b', [('c', '|V1')])], 'fortran_order': False, 'shape': ()}\n123"
words npy ../cli/src/run/npy.rs

seed protocol '\x0b\0\0\0\x30\0\0\0' '{"kind":"build","message":"a","driver_code":-11,"build_log":"b"}' "$machine" \
    '{"device":'"$device"',"launch_limit":{"secs":1,"nanos":0}}'
words protocol ../isolate/src/message.rs ../core/src/kernel
