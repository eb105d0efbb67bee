"""The Python package, with no framework but ONNX. Expected values are NumPy's."""

import contextlib
import io
import itertools
import pickle
import tempfile
import unittest
from pathlib import Path

import firn
import numpy as np
from onnx import TensorProto, helper, numpy_helper

RANDOM = np.random.default_rng(1)
WEIGHTS = RANDOM.normal(size=(6, 3)).astype(np.float32)
A, B = RANDOM.normal(size=(2, 64, 6)).astype(np.float32)
EXPECTED = (A - B) @ WEIGHTS


def difference_model(last="MatMul"):
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 6]) for name in ("left", "right")]
    nodes = [helper.make_node("Sub", ["left", "right"], ["d"]), helper.make_node(last, ["d", "w"], ["y"], name="last")]
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "g", ports, [result], [numpy_helper.from_array(WEIGHTS, "w")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])


class Api(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a földer ")))

    def test_runs_inputs_in_order_and_by_name(self):
        for outputs in (firn.run(difference_model(), A, B), firn.run(difference_model(), {"right": B, "left": A})):
            np.testing.assert_allclose(outputs[0], EXPECTED, atol=1e-5)

    def test_keywords_are_options(self):
        (y,) = firn.run(difference_model(), A[:2], set={"right": B[:2]}, shape={"left": (2, 6), "right": [2, 6]}, outputs=["d"])
        np.testing.assert_allclose(y, A[:2] - B[:2])

    def test_compiles_and_shows_the_report(self):
        build = firn.compile(difference_model(), self.folder, name="net", target="cortex-m4", calibrate=[A, B], self_test=True, ram=None)
        self.assertIn(f"#define NET_ARENA_BYTES {build.arena_bytes} ", (self.folder / "net.h").read_text())
        self.assertIn("net_self_test", (self.folder / "net.h").read_text())
        self.assertEqual((build.macs, build.inputs[0]["dtype"]), (18, "int8"))
        self.assertIn("&lt;html", build._repr_html_())
        self.assertEqual(pickle.loads(pickle.dumps(build)).fields, build.fields)
        self.assertRaisesRegex(AttributeError, "arena_bytes", lambda: build.arena)

    def test_progress_is_for_terminals(self):
        for is_terminal in (True, False):
            with contextlib.redirect_stderr(io.StringIO()) as shown:
                shown.isatty = lambda answer=is_terminal: answer
                firn.inspect(difference_model(), calibrate=[A, B])
            self.assertRegex(shown.getvalue(), r"calibrating 100%.*\r +\r$" if is_terminal else "^$")

    def test_converts_and_takes_paths(self):
        path = firn.convert(difference_model(), self.folder / "m.tflite")
        np.save(self.folder / "a.npy", A)
        np.testing.assert_allclose(firn.run(path, self.folder / "a.npy", B)[0], EXPECTED, atol=1e-5)

    def test_calibrates_on_endless_batches_with_labels(self):
        report = firn.inspect(difference_model(), calibrate=itertools.repeat(((A, B), np.zeros(64, int))))
        self.assertGreaterEqual(report.quantization["samples"], 1024)

    def test_validates_with_a_data_sets_labels(self):
        batches = iter([((A, B), EXPECTED.argmax(1))])
        self.assertEqual(firn.inspect(difference_model(), calibrate=[A, B], validate=batches).validation["float_top1"], 1)

    def test_measures_in_qemu(self):
        self.assertGreater(firn.bench(difference_model(), target="cortex-m4").instructions, 18)

    def test_errors_are_data(self):
        with self.assertRaises(firn.Error) as caught:
            firn.compile(difference_model("NoSuchOperator"), self.folder / "out")
        self.assertTrue(any("last" in each.place and each.help for each in caught.exception.diagnostics))
        self.assertIn("NoSuchOperator", str(pickle.loads(pickle.dumps(caught.exception))))
        self.assertFalse((self.folder / "out").exists())

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(firn.Error, "--targt", firn.inspect, difference_model(), targt="cortex-m4")
        self.assertRaisesRegex(firn.Error, "dict is no model", firn.inspect, {})
        self.assertRaisesRegex(firn.Error, "empty", firn.inspect, difference_model(), calibrate=iter([]))


if __name__ == "__main__":
    unittest.main()
