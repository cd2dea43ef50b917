#!/bin/sh
# Tests and measures this machine's devices with the binaries beside this script.
set -eu

usage="Usage: $0 [OPTIONS]

  --device SELECTOR     Use only the devices that match [default: all]
  --require BACKEND,..  Fail if one of these backends has no device
  --report DIR          Where junit.xml, inventory.json and bench.json go [default: report]
  --no-bench            Leave the benchmarks out"

refuse() {
    printf 'error: %s\n\n%s\n' "$1" "$usage" >&2
    exit 2
}

here=$(dirname -- "$0")
device=${DEVPICK_TEST_DEVICE-} require=${DEVPICK_TEST_REQUIRE-} report=report bench=yes
while [ $# -gt 0 ]; do
    option=$1
    shift
    case $option in
    --device=* | --require=* | --report=*) value=${option#*=} option=${option%%=*} ;;
    --device | --require | --report)
        [ $# -gt 0 ] || refuse "$option needs a value"
        value=$1
        shift
        ;;
    esac
    case $option in
    --device) device=$value ;;
    --require) require=$value ;;
    --report) report=$value ;;
    --no-bench) bench=no ;;
    -h | --help) printf '%s\n' "$usage" && exit ;;
    *) refuse "unknown option $option" ;;
    esac
done
mkdir -p -- "$report"

# Every step runs whatever became of the last, as time on a borrowed machine is short.
status=0
"$here/devpick" list || status=1
DEVPICK_TEST_DEVICE=$device DEVPICK_TEST_REQUIRE=$require DEVPICK_TEST_REPORT=$report "$here/conformance" || status=1
DEVPICK_TEST_DEVICE=$device "$here/equivalence" || status=1
if [ $bench = yes ]; then
    "$here/compare" ${device:+"--device=$device"} "--json=$report/bench.json" || status=1
    "$here/algorithms" ${device:+"--device=$device"} || status=1
fi
printf 'The report is in %s\n' "$report" >&2
exit $status
