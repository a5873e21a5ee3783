"""The package as a user calls it. Expected values come from NumPy, TensorFlow's recorded results, or the command."""

import inspect
import json
import pickle
import re
import signal
import subprocess
import tarfile
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import graft
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
SHAPES = ROOT / "examples/shapes.pb"
IMAGE = np.load(ROOT / "examples/shapes_input.npy")

DIFFERENCE = b"""
func.func @main(%x: tensor<2x3xf32> loc("x"), %y: tensor<3xf32> loc("y")) -> tensor<2x3xf32> {
  %0 = "tf.SquaredDifference"(%x, %y) : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32> loc("d")
  return %0 : tensor<2x3xf32>
}"""
X, Y = np.arange(6, dtype=np.float32).reshape(2, 3), np.float32([1, -2, 0.5])
WRONG = 'rule<"sum">(tf::SquaredDifference(x, y) >> tf::AddV2(x, y)).phase(phase::simplify);'


def command(*words):
    return subprocess.run(["graft", *map(str, words)], capture_output=True, text=True, check=True).stdout


def recorded(archive, wanted, folder):
    with tarfile.open(ROOT / f"tests/conformance/{archive}.tar.xz") as cases:
        for member in cases:
            if member.isfile() and Path(member.name).parent.name == wanted:
                (folder / Path(member.name).name).write_bytes(cases.extractfile(member).read())
    inputs = [np.load(path) for path in sorted(folder.glob("in*.npy"))]
    return inputs, np.load(folder / "out0.npy")


def test_the_command_has_the_same_version():
    assert command("--version") == f"graft {graft.__version__}\n"


@pytest.mark.parametrize("target", ["portable", "iree"])
def test_it_writes_what_the_command_writes(tmp_path, target):
    lowered = graft.load(SHAPES).lower(target)
    for suffix in ("tosa", "mlir", "dot", "svg"):
        for report in ("json", "html"):
            ours, theirs = ([tmp_path / f"{who}.{suffix}", tmp_path / f"{who}.{report}"] for who in ("ours", "theirs"))
            lowered.save(ours[0], report=ours[1])
            command("lower", SHAPES, "--target", target, "-o", theirs[0], "--report", theirs[1])
            assert [path.read_bytes() for path in ours] == [path.read_bytes() for path in theirs]
    assert lowered.to_mlir() == (tmp_path / "theirs.mlir").read_text()
    assert lowered.report("mlir") == json.loads((tmp_path / "theirs.json").read_text())
    assert graft.info(SHAPES, target=target) == json.loads(command("info", SHAPES, "--target", target, "--json"))


def test_arrays_of_any_layout_go_in_by_position_or_by_name():
    lowered = graft.load(DIFFERENCE).lower()
    assert lowered.inputs == [("x", "tensor<2x3xf32>"), ("y", "tensor<3xf32>")]
    for given in (
        (X, Y),
        (X.tolist(), Y.tolist()),
        ({"y": Y, "x": X},),
        (np.asfortranarray(X), np.repeat(Y, 2).astype(">f4")[::2]),
    ):
        [result] = lowered.run(*given, threads=1)
        assert result.dtype == np.float32 and result.flags.writeable
        np.testing.assert_array_equal(result, (X - Y) ** 2)


def test_an_input_can_be_fixed_or_pinned():
    np.testing.assert_array_equal(graft.load(DIFFERENCE, constants={"y": Y}).run(X)[0], (X - Y) ** 2)
    open_batch = DIFFERENCE.replace(b"2x3", b"?x3")
    assert graft.load(open_batch, inputs={"x": (5, 3)}).lower().outputs[0].type == "tensor<5x3xf32>"
    assert [port.name for port in graft.load(DIFFERENCE, inputs=["y", "x"]).inputs] == ["y", "x"]
    with pytest.raises(graft.Error, match=r"inputs=\{'NAME': \("):
        graft.load(DIFFERENCE.replace(b"2x3", b"2x?")).lower()


def test_the_bytes_of_a_tflite_model_give_tflites_results(tmp_path):
    given, expected = recorded("int8", "CONV_2D_per_channel", tmp_path)
    lowered = graft.load((tmp_path / "model.tflite").read_bytes()).lower("ethos-u55")
    np.testing.assert_array_equal(lowered.run(*given)[0], expected)
    assert lowered.report()["inputs"][0]["scale"] > 0


def test_state_lasts_from_step_to_step(tmp_path):
    given, expected = recorded("recurrent", "integer_svdf", tmp_path)
    model = graft.load(tmp_path / "model.tflite")
    np.testing.assert_array_equal(model.lower().run(*given, steps=len(expected))[0], expected)
    assert graft.verify(model, inputs=given, steps=len(expected), state="ports")
    assert model.lower(state="ports").report()["state_ports"]


def test_verify_blames_a_wrong_rule_and_check_refutes_it():
    model, wrong = graft.load(DIFFERENCE), graft.Rules(WRONG)
    assert graft.verify(model, model.lower(), inputs=[X, Y], seed=1, tolerance=0)
    found = graft.verify(model, model.lower(rules=wrong))
    assert not found and found.details["blame"]["rule"] == "sum" and "'sum'" in repr(found)
    assert not graft.verify(model, model.rewrite(wrong))
    refuted = graft.check(wrong, trials=20)
    assert not refuted and "sum" in refuted.text
    assert graft.check("squared-difference", trials=5, types="2x3xf32", numbers=[7])
    assert "1 proved" in graft.prove("relu", timeout=0, trials=2).text
    assert graft.lint("relu", trials=2)


def test_rules_come_from_files_and_texts(tmp_path):
    (tmp_path / "my.rules").write_text(WRONG)
    other = graft.Rules('rule<"twice">(tf::Neg(tf::Neg(x)) >> x);', name="cell")
    read = graft.Rules.read(tmp_path / "my.rules")
    np.testing.assert_array_equal(graft.load(DIFFERENCE, rules=[tmp_path / "my.rules", other]).rewrite().run(X, Y)[0], X + Y)
    (tmp_path / "my.rules").unlink()
    assert (read + other).names == ["sum", "twice"]
    assert "tf::Neg(tf::Neg(x))" in graft.list_rules(other)
    # Nothing of those stays behind.
    np.testing.assert_array_equal(graft.load(DIFFERENCE).lower().run(X, Y)[0], (X - Y) ** 2)


def samples():
    random, buffer = np.random.default_rng(0), np.empty_like(IMAGE)
    for _ in range(12):
        buffer[...] = IMAGE * random.uniform(0.5, 1) + random.uniform(0, 0.2, IMAGE.shape)
        yield [buffer]


def test_it_quantises_from_an_iterable(tmp_path):
    model = graft.load(SHAPES)
    lowered = model.lower(quantize="int8", calibration=samples(), quantized_io=True)
    stacked = np.stack([array.copy() for [array] in samples()])
    np.save(tmp_path / "samples.npy", stacked)
    flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npy", "--quantized-io"]
    assert lowered.to_mlir() == command("lower", SHAPES, *flags)
    for calibration in (samples, stacked, {model.inputs[0].name: stacked}):
        assert model.quantize(calibration, quantized_io=True).lower().to_mlir() == lowered.to_mlir()
    assert lowered.noise["outputs"][0]["snr_db"] > 20 and model.noise is None
    assert graft.verify(model, lowered) and graft.verify(model, lowered, inputs=IMAGE)

    [given], [result] = (lowered.report()[side] for side in ("inputs", "outputs"))
    levels = np.clip(np.round(IMAGE / given["scale"]) + given["zero_point"], -128, 127).astype(np.int8)
    answer = (lowered.run(levels)[0].astype(float) - result["zero_point"]) * result["scale"]
    np.testing.assert_allclose(answer, model.run(IMAGE)[0], atol=0.05)


def test_gradients_parts_and_passes(tmp_path, capsys):
    model = graft.load(DIFFERENCE)
    np.testing.assert_array_equal(model.grad("y").run(X, Y)[0], (-2 * (X - Y)).sum(0))
    assert [part["file"][-5:] for part in model.partition(tmp_path / "plan")["parts"]] == [".tosa"]
    np.testing.assert_array_equal(graft.load(tmp_path / "plan").run(X, Y)[0], (X - Y) ** 2)
    assert len(graft.load_parts(DIFFERENCE + b"\n// -----\n" + DIFFERENCE)) == 2
    assert graft.passes("ethos-u85") == command("passes", "--target", "ethos-u85")
    model.lower(trace=True, dump_after="lower", time_passes=True, counts=True, assume=["finite", "no-overflow"])
    shown = capsys.readouterr().err
    assert all(part in shown for part in ("trace: squared-difference", "// after lower", "in all"))


def test_every_flag_has_a_keyword():
    model = graft.Model
    routes = {
        "lower": [model.lower, graft.Lowered.save],
        "rewrite": [model.rewrite, model.save],
        "grad": [model.grad, model.save],
        "partition": [model.partition, model.quantize],
        "run": [model.run],
        "verify": [graft.verify, model.lower],
        "info": [model.info],
        "rules": [graft.check, graft.prove, graft.lint, graft.list_rules],
        "passes": [graft.passes],
    }
    renamed = {"input": "inputs", "output": "outputs", "constant": "constants", "rules_file": "rules", "number": "numbers"}
    renamed |= {"type": "types", "split_input_file": "load_parts"}
    for name, functions in routes.items():
        known = {"help", "json", "load_parts", *(function.__name__ for function in functions)}  # Results are dicts.
        known.update(*(inspect.signature(function).parameters for function in [*functions, graft.load]))
        flags = [flag.replace("-", "_") for flag in re.findall(r"^  (?:-\w,)?--([\w-]+)", command(name, "--help"), re.MULTILINE)]
        assert len(flags) > 3 and {renamed.get(flag, flag) for flag in flags} <= known


@pytest.mark.parametrize(
    ("call", "kind", "place", "cause"),
    [
        (lambda: graft.load("no/such.pb"), "invalid", "", "No such file"),
        (lambda: graft.load(DIFFERENCE[:-30]), "invalid", "<bytes>:2:", "never closed"),
        (lambda: graft.load(DIFFERENCE.replace(b"SquaredDifference", b"Zeta")).lower(), "unsupported", "", "node 'd'"),
        (lambda: graft.load(DIFFERENCE).lower("ethos"), "usage", "", "ethos-u55"),
        (lambda: graft.load(DIFFERENCE).lower(assume="all"), "usage", "", "assume takes"),
        (lambda: graft.load(DIFFERENCE).run(X.T, Y), "invalid", "input 'x'", "tensor<3x2xf32>"),
        (lambda: graft.load(DIFFERENCE).run(X), "usage", "", "input 'y' has no data"),
        (lambda: graft.load(DIFFERENCE).run(X, Y, Y), "invalid", "", "has 2 inputs"),
        (lambda: graft.load(DIFFERENCE).run({"z": X}), "usage", "", "no input 'z'"),
        (lambda: graft.load(DIFFERENCE).run(X, Y, threads=-1), "usage", "", "from 0 up"),
        (lambda: graft.load(DIFFERENCE).quantize([X]), "usage", "", "sample 0 has 1 of"),
        (lambda: graft.load(DIFFERENCE).quantize([]), "usage", "", "no samples"),
        (lambda: graft.Rules('rule<"r">(tf::Neg(x) >> y);', name="cell"), "invalid", "cell:1:", "y"),
        (lambda: graft.Rules.read("no/such.rules"), "invalid", "no/such.rules", "No such file"),
        (lambda: graft.check(graft.Rules("")), "usage", "", "no rule"),
        (lambda: graft.load(DIFFERENCE, inputs={"x": (None, 3)}), "usage", "input 'x'", "every size"),
        (lambda: graft.verify(graft.load(DIFFERENCE), inputs=[X, Y], steps=3), "invalid", "", "count the 3 steps"),
        (lambda: graft.load(SHAPES).save(SHAPES), "usage", "", "writes no .pb"),
    ],
)
def test_an_error_has_its_cause_and_place(call, kind, place, cause):
    with pytest.raises(graft.Error) as caught:
        call()
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.kind == kind and error.place.startswith(place) and cause in str(error) and "--" not in error.cause


def test_a_warning_names_the_callers_line():
    with pytest.warns(graft.GraftWarning, match="node 'd'.* is not lowered") as caught:
        graft.load(DIFFERENCE.replace(b"SquaredDifference", b"Zeta")).lower(partial=True)
    assert caught[0].filename == __file__


def test_a_graph_shows_itself():
    picture = ElementTree.fromstring(graft.load(DIFFERENCE).lower()._repr_svg_())
    titles = [group[2].text for group in picture.iter("{http://www.w3.org/2000/svg}g")]
    assert titles == ["x", "y", "tosa.reshape", "tosa.sub", "tosa.mul", "result0"]


@pytest.mark.parametrize(
    "endless",
    [
        lambda: graft.verify(graft.load(SHAPES), steps=40_000),
        lambda: graft.check("relu", trials=4_000_000_000),
    ],
)
def test_other_threads_run_meanwhile_and_ctrl_c_ends_the_work(endless):
    """The signal comes from a thread, which needs the GIL. A call that ignored it would run into the test's time limit."""
    before = threading.active_count()
    sender = threading.Thread(target=lambda: (time.sleep(0.3), signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        sender.start()
        endless()
    sender.join()
    assert threading.active_count() == before


def test_all_that_is_public_is_documented():
    for name in set(graft.__all__) - {"__version__"}:
        public = getattr(graft, name)
        members = [member for key, member in vars(public).items() if not key.startswith("_")] if isinstance(public, type) else []
        assert all(each.__doc__ for each in [public, *members]), name
