import json
import pickle
import shutil
import sys
import sysconfig

import numpy as np
import pytest
from conftest import SCALE, run

import devpick
from devpick import Fault, Kernel, Mock, MockDevice

COMMAND = shutil.which("devpick", path=sysconfig.get_path("scripts"))


def laptop():
    return Mock([MockDevice("Card", f64=False, memory=1 << 30), MockDevice("Host", "cpu", backend="native")])


def chosen(*args, **options):
    return devpick.pick(*args, **options).device.name


def test_selectors_and_needs_decide_with_reasons():
    assert chosen(laptop()) == chosen("gpu; auto", mock=laptop()) == "Card"
    assert chosen(devpick.devices(laptop())[1], mock=laptop()) == chosen(laptop(), buffers=[2 << 30]) == "Host"
    assert chosen(laptop(), kernels=Kernel.wgsl(SCALE, needs="!gpu")) == "Host"
    decision = devpick.pick(laptop(), needs="f64")
    assert [(it.name, it.verdict) for it in decision.assessments] == [("Card", "unfit"), ("Host", "chosen")]
    assert decision.assessments[0].reason in str(decision)
    assert devpick.pick("gpu", mock=laptop(), needs="f64").device is None
    with pytest.raises(devpick.NoDeviceError, match="Card does not meet the need `f64`"):
        devpick.open("gpu", mock=laptop(), needs="f64")


def test_bad_options_are_named():
    for options, cause in [({"needs": "memory>>1"}, "memory"), ({"launch_limit": -1}, "-1"), ({"compat": "x"}, "`x`")]:
        with pytest.raises(devpick.InputError, match=cause):
            devpick.open(laptop(), **options)
    with pytest.raises(devpick.ArgumentError, match="a selector such as"):
        devpick.open(0)
    with pytest.raises(TypeError, match="no option 'kernel'"):
        devpick.open(kernel="a")


def test_saved_choices_go_by_application_and_kernel(monkeypatch):
    kernel = Kernel.wgsl(SCALE)
    assert "[app.fit.kernel.scale]" in devpick.use("cpu", application="fit", kernel=kernel).read_text()
    for kernels in [kernel, "scale"]:
        assert chosen(laptop(), application="fit", kernels=kernels, default="gpu") == "Host"
    assert chosen(laptop(), application="fit") == chosen(laptop(), kernels=kernel) == "Card"
    assert chosen(laptop(), application="fit", kernels=kernel, settings=False) == "Card"
    monkeypatch.setenv("DEVPICK_DEVICE", "cpu")
    assert (chosen(laptop(), default="gpu"), chosen("gpu", mock=laptop())) == ("Host", "Card")


def test_tables_keep_a_drivers_text_as_text():
    devices = devpick.devices(Mock([MockDevice("<b>Card</b>"), MockDevice("Host", "cpu")]))
    assert repr(devices).splitlines()[1].split() == "* opencl:0.0 <b>Card</b> discrete 8.0 GiB yes Mock".split()
    for page in [devices._repr_html_(), devices.decision._repr_html_()]:
        assert "&lt;b&gt;Card" in page and "<b>" not in page and page.count("<tr>") == 3


def test_a_job_falls_back_only_for_a_devices_fault():
    def job(context):
        return context.upload([1, 2]).sum(), context.decision

    machine = laptop().inject(Fault("out_of_memory", on="gpu"))
    total, decision = devpick.run(job, machine)
    assert (total, decision.device.name, decision.assessments[0].verdict) == (3, "Host", "broken")
    assert machine.unused_faults == []

    def doubter(context):
        tried.append(context.device.name)
        raise failure

    for failure, expected in [(devpick.WrongAnswerError("no"), ["Card", "Host"]), (KeyError("mine"), ["Card"])]:
        tried = []
        with pytest.raises(type(failure)) as caught:
            devpick.run(doubter, laptop())
        assert (caught.value, tried) == (failure, expected)


@pytest.mark.parametrize(
    ("fault", "exception"),
    [
        ("open_failure", devpick.DriverError),
        ("build_failure", devpick.BuildError),
        ("out_of_memory", devpick.OutOfMemoryError),
        ("device_lost", devpick.DeviceLostError),
        ("crash", devpick.CrashedError),
        ("timeout", devpick.TimeoutError),
    ],
)
def test_each_fault_has_its_exception(fault, exception):
    with pytest.raises(exception, match="scripted fault"):
        context = devpick.open(Mock().inject(Fault(fault)))
        context.compile(Kernel.wgsl(SCALE)).launch(1, 1.0, context.zeros(1, "f4"))
        context.finish()


def test_the_mock_finds_bugs():
    def launch(machine):
        context = devpick.open(machine)
        values = context.upload(np.float32([1, 2]))
        context.compile(Kernel.wgsl(SCALE.replace("id.x <", "id.x <="))).launch(65, 2.0, values)
        return values.numpy().tolist()

    with pytest.raises(devpick.CheckError) as caught:
        launch(Mock())
    finding = pickle.loads(pickle.dumps(caught.value)).findings[0]
    assert (finding.kind, finding.line) == ("out-of-bounds", 6)
    machine = Mock()
    assert launch(machine.checking(allow="out-of-bounds", seed=3)) == [2, 4]
    assert machine.launches == [("scale", (2, 1, 1))]


def test_the_gallery_has_machines_with_and_without_devices():
    counts = [len(devpick.devices(Mock.gallery(name))) for name in Mock.gallery_names()]
    assert max(counts) > 4 and min(counts) <= 1
    with pytest.raises(devpick.InputError, match=Mock.gallery_names()[0]):
        Mock.gallery("toaster")


def test_the_wheel_brings_the_command_whose_recording_replays(tmp_path):
    run(COMMAND, "record", "--output", tmp_path / "machine.json")
    here = devpick.devices()
    assert [*devpick.devices(Mock.replay(tmp_path / "machine.json"))] == [*here]
    decision = json.loads(run(sys.executable, "-m", "devpick", "pick", "--json"))
    assert (decision["chosen"]["id"], decision["notes"]) == (here.decision.device.id, [])


def test_the_environment_shields_pyopencl_from_a_broken_driver(script, crashing_driver):
    pytest.importorskip("pyopencl")
    text = """
        os.environ.update(devpick.environment("opencl"))
        import pyopencl
        print(pyopencl.create_some_context(False).devices[0].platform.name)"""
    assert script(text, **crashing_driver, PYOPENCL_CTX="9") == "Portable Computing Language\n"


def test_apply_removes_what_is_stale(monkeypatch):
    monkeypatch.setenv("OCL_VENDOR", "3")
    changes, variables = devpick.environment("native"), {"OCL_VENDOR": "3"}
    changes.apply(variables)
    assert (changes["OCL_VENDOR"], variables["SAS_OPENCL"], "OCL_VENDOR" in variables) == ("", "none", False)
