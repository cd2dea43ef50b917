#!/usr/bin/env bash
# Usage: systems.sh FOLDER SYSTEM
#
# Unpacks one driver or cross toolchain into a folder of its own, unless it is there, and prints the variables that
# select it, one NAME=VALUE to a line. Nothing outside FOLDER changes, and no root is needed.
#
# It is written for Debian 12 on x86-64, and needs micromamba, clang and llvm.
set -euo pipefail

mkdir -p "$1/$2"
cd "$1/$2"
here=$PWD system=$2
export MAMBA_ROOT_PREFIX=${here%/*}/mamba
rust=$(rustc --print sysroot)/lib/rustlib/x86_64-unknown-linux-gnu

from_conda() { micromamba create --yes --quiet --prefix "$here/conda" --channel conda-forge "$@"; }

# The package lists are private, so the system gains no architecture.
from_debian() {
    mkdir -p apt/lists/partial apt/archives/partial
    local apt=(apt-get -qq -o Dir::State::Lists="$here/apt/lists" -o Dir::Cache="$here/apt" -o Debug::NoLocking=1
        -o APT::Architectures::=amd64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    (cd apt && "${apt[@]}" download "$@")
    for package in apt/*.deb; do dpkg-deb --extract "$package" .; done
    rm -r apt
}

# It would not load once anything else had loaded the system's older C++ library.
conda_driver() {
    from_conda "$1" >&2
    printf '%s\n' "$2=$here/conda/$3" "LD_PRELOAD=$here/conda/lib/libstdc++.so.6"
}

wrapper() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" >"$1"
    chmod +x "$1"
}

# These three are the system's own, which `.ci/install` provides.
pocl3() { echo "OCL_ICD_VENDORS=pocl.icd"; }
rusticl() { printf '%s\n' OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe LP_CL=1; }
mesa22() { echo "VK_DRIVER_FILES=/usr/share/vulkan/icd.d/lvp_icd.x86_64.json"; }

pocl7() { conda_driver pocl-cpu=7 OCL_ICD_VENDORS etc/OpenCL/vendors; }
intel() { conda_driver intel-opencl-rt OCL_ICD_VENDORS etc/OpenCL/vendors; }
mesa26() { conda_driver mesa-lavapipe=26 VK_DRIVER_FILES share/vulkan/icd.d/lvp_icd.x86_64.json; }

swiftshader() {
    from_debian chromium-common >&2
    echo "VK_DRIVER_FILES=$here/usr/lib/chromium/vk_swiftshader_icd.json"
}

# Debian's compiler comes with a standard library for arm64, which only that compiler can read.
arm() {
    from_debian rustc-web libllvm22 libstd-rust-web-1.96 libstd-rust-web-dev libstd-rust-web-dev:arm64 qemu-user-static \
        libc6-arm64-cross libc6-dev-arm64-cross libgcc-s1-arm64-cross libgcc-12-dev-arm64-cross >&2
    local usr=$here/usr
    local libc=$usr/aarch64-linux-gnu/lib gcc=$usr/lib/gcc-cross/aarch64-linux-gnu/12
    wrapper compile "LD_LIBRARY_PATH='$usr/lib/x86_64-linux-gnu:$usr/lib' exec '$usr/bin/rustc' --sysroot '$usr'"
    wrapper linker-clang "exec clang --target=aarch64-linux-gnu --sysroot='$here' -B'$libc' -B'$gcc' -L'$libc' -L'$gcc' \
        --ld-path='$rust/bin/gcc-ld/ld.lld'"
    wrapper run "exec '$usr/bin/qemu-aarch64-static' -L '$usr/aarch64-linux-gnu'"
    toolchain aarch64-unknown-linux-gnu linker-clang
}

# Rust's MSVC target, linked against MinGW's import libraries in place of Microsoft's SDK.
windows() {
    CONDA_OVERRIDE_WIN=10 from_conda --no-deps "rust-std-x86_64-pc-windows-msvc=$(rustc --version | cut -d' ' -f2)" >&2
    ln -sfn "$rust" conda/lib/rustlib/
    from_debian mingw-w64-x86-64-dev gcc-mingw-w64-x86-64-win32 libwine wine64 libz-mingw-w64 >&2
    wrapper compile "exec rustc --sysroot '$here/conda'"
    windows_linker >&2
    wine >&2
    toolchain x86_64-pc-windows-msvc link
}

windows_linker() {
    local mingw=$here/usr/x86_64-w64-mingw32/lib library
    mkdir -p lib
    for library in "$mingw"/lib*.a; do
        library=${library##*/lib}
        ln -sf "$mingw/lib$library" "lib/${library%.a}.lib"
    done
    ln -sf "$mingw/libucrt.a" lib/msvcrt.lib
    llvm-ar rc lib/legacy_stdio_definitions.lib
    # What Microsoft's static runtime would define: stack probes, a marker for floats, and the type of an exception.
    clang --target=x86_64-w64-mingw32 -xassembler -c - -o lib/runtime.o <<'END'
.text
.globl __chkstk
__chkstk: jmp ___chkstk_ms
.data
.globl _fltused, "??_7type_info@@6B@"
_fltused: .long 0
"??_7type_info@@6B@": .quad 0
END
    printf '%s\n' 'LIBRARY vcruntime140.dll' EXPORTS __CxxFrameHandler3 _CxxThrowException >lib/unwind.def
    llvm-dlltool -m i386:x86-64 -d lib/unwind.def -l lib/unwind.lib
    # MinGW would put its own, less exact, in the place of these.
    printf '%s\n' 'LIBRARY ucrtbase.dll' EXPORTS {sin,cos,exp,log,pow,atan2,fmod}{,f} >lib/math.def
    llvm-dlltool -m i386:x86-64 -d lib/math.def -l lib/math.lib
    local inputs=("$here"/lib/{runtime.o,unwind.lib,math.lib} "$mingw"/{crt2.o,lib{mingw32,ucrt,mingwex,kernel32}.a}
        "$here"/usr/lib/gcc/x86_64-w64-mingw32/12-win32/libgcc.a)
    # These follow rustc's own arguments, so that its libraries are searched first.
    printf '#!/bin/sh\nexec %q -flavor link "$@" -lldmingw /subsystem:console /libpath:%q %s %s\n' "$rust/bin/rust-lld" \
        "$here/lib" /alternatename:__image_base__=__ImageBase "${inputs[*]@Q}" >link
    chmod +x link
}

wine() {
    local bin=$here/usr/lib/wine libraries=$here/usr/lib/x86_64-linux-gnu/wine
    # What Debian's install scripts would do.
    ln -sf wineserver64 "$bin/wineserver"
    cp usr/x86_64-w64-mingw32/lib/zlib1.dll "$libraries/x86_64-windows/"
    printf 'Wine builtin DLL' | dd of="$libraries/x86_64-windows/zlib1.dll" bs=32 seek=2 conv=notrunc,sync status=none
    wrapper run "WINEPREFIX='$here/prefix' WINEDEBUG=-all WINESERVER='$bin/wineserver64' WINELOADER='$bin/wine64' \
        WINEDLLPATH='$libraries' WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe=d' exec '$bin/wine64'"
    ./run cmd /c exit
    # Rust takes its random numbers from a library that Wine 8 lacks.
    clang --target=x86_64-w64-mingw32 -xc -c - -o lib/random.o <<'END'
unsigned char SystemFunction036(void *, unsigned);
__declspec(dllexport) int ProcessPrng(void *to, unsigned long long bytes) { return SystemFunction036(to, bytes); }
END
    "$rust/bin/rust-lld" -flavor link -lldmingw /dll /noentry lib/random.o lib/advapi32.lib \
        /out:prefix/drive_c/windows/system32/bcryptprimitives.dll
}

# rustc tells from a linker's name what arguments it takes.
toolchain() {
    local key=CARGO_TARGET_${1//-/_}
    printf '%s\n' "RUSTC=$here/compile" "CARGO_BUILD_TARGET=$1" "CARGO_TARGET_DIR=$here/target" \
        "${key^^}_LINKER=$here/$2" "${key^^}_RUNNER=$here/run"
}

if [[ ! -e variables ]]; then
    "$system" >variables.part
    mv variables.part variables
fi
cat variables
