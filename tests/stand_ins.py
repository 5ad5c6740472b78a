"""A tiny speaker network and a model hub, for tests that must run without the real ones."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest


def write_network(path, input_name="x", framework=None, size=48, bins=80, seed=0):
    """It averages the ripple of each frame. That is enough to tell generated voices apart."""
    onnx = pytest.importorskip("onnx")
    from onnx import helper, numpy_helper

    rng = np.random.default_rng(seed)
    # How much neighbouring bins differ shows where the harmonics lie.
    differences = np.diff(np.eye(bins), 2)[:, :size] + rng.normal(0, 0.001, (bins, size))
    arrays = {"mix": differences, "centring": np.eye(size) - 1 / size}
    nodes = [
        helper.make_node("MatMul", [input_name, "mix"], ["mixed"]),
        helper.make_node("Abs", ["mixed"], ["sizes"]),
        helper.make_node("ReduceMean", ["sizes"], ["means"], axes=[1], keepdims=0),
        helper.make_node("Log", ["means"], ["logs"]),
        helper.make_node("MatMul", ["logs", "centring"], ["embedding"]),
    ]
    graph = helper.make_graph(
        nodes,
        "stand-in",
        [helper.make_tensor_value_info(input_name, onnx.TensorProto.FLOAT, ["N", "T", bins])],
        [helper.make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, ["N", size])],
        [numpy_helper.from_array(own.astype(np.float32), name) for name, own in arrays.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    helper.set_model_props(model, {"framework": framework} if framework else {})
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return path


class _Hub(BaseHTTPRequestHandler):
    """Serves its server's `contents` in turn for any file, and then the last of them for good."""

    def parse_request(self):
        is_valid = super().parse_request()
        self.server.requests.append((self.path, self.headers))
        return is_valid

    def do_HEAD(self):
        self.server.is_awake.wait()
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.contents[0])))
        self.send_header("ETag", '"1234"')
        self.send_header("X-Repo-Commit", self.path.partition("/resolve/")[2].partition("/")[0])
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        contents = self.server.contents
        self.wfile.write(contents.pop(0) if contents[1:] else contents[0])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving_hub(content):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as server:
        server.requests, server.contents, server.status = [], [content], 200
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.is_awake = threading.Event()
        server.is_awake.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.is_awake.set()
        server.shutdown()
