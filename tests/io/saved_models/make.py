"""Writes the SavedModels in this folder, and prints what TensorFlow computes from each. Needs TensorFlow 2."""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

v1 = tf.compat.v1
HERE = Path(__file__).parent
SEEDS = HERE / "../../fuzz/seeds/saved_model"
WEIGHTS = np.array([[1, 2], [3, 4], [5, 6]], np.float32)
BIAS = np.array([10, 20], np.float32)
ROW = tf.TensorSpec([None, 3], tf.float32, "x")
FEEDS = {"x": np.array([[1, 0, 2]], np.float32), "ids": np.array([2, 0], np.int32)}


def save_v1(name, build, as_text=False, **saver):
    """`build` maps the input to the outputs. Node names differ from the signature's keys."""
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        x = v1.placeholder(tf.float32, [None, 3], "features")
        signature = v1.saved_model.predict_signature_def({"x": x}, build(x))
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(HERE / name))
        builder.add_meta_graph_and_variables(session, ["serve"], {"predict": signature}, saver=v1.train.Saver(**saver))
        builder.save(as_text)


def dense_v1(x):
    """One variable of each kind, on a device each, and one that only training would need."""
    with tf.device("/cpu:0"):
        weights = v1.Variable(WEIGHTS, name="weights", use_resource=False)
    with tf.device("/cpu:1"):
        bias = v1.Variable(BIAS, name="bias", use_resource=True)
    v1.Variable(np.float32(0.375), name="unused", use_resource=False)
    return {"y": tf.matmul(x, weights) + bias}


def partitioned_v1(x):
    values = v1.constant_initializer(0.5)
    weights = v1.get_variable("weights", [3, 2], initializer=values, partitioner=v1.fixed_size_partitioner(2))
    return {"y": tf.matmul(x, weights)}


def save_v2(name, module, signatures):
    tf.saved_model.save(module, str(HERE / name), signatures)


def dense_v2():
    module = tf.Module()
    module.weights, module.bias = tf.Variable(WEIGHTS, name="v"), tf.Variable(BIAS, name="v")

    @tf.function(input_signature=[ROW, tf.TensorSpec([2], tf.int32, "ids")])
    def serve(x, ids):
        return {"y": tf.matmul(x, module.weights) + module.bias, "rows": tf.gather(module.weights, ids)}

    save_v2("tf2", module, serve)


def two_signatures():
    module = tf.Module()
    module.factor = tf.Variable(3.0)
    scale = tf.function(lambda x: {"y": x * module.factor}, input_signature=[ROW])
    shift = tf.function(lambda x: {"y": x + module.factor}, input_signature=[ROW])
    save_v2("two_signatures", module, {"scale": scale, "shift": shift})


def counter():
    module = tf.Module()
    module.calls = tf.Variable(0.0, name="calls")

    @tf.function(input_signature=[ROW])
    def serve(x):
        module.calls.assign_add(1.0)
        return {"y": x}

    save_v2("writes", module, serve)


def loop():
    module = tf.Module()
    module.step = tf.Variable([1.0, 2.0, 3.0])

    @tf.function(input_signature=[ROW])
    def serve(x):
        (x,) = tf.while_loop(lambda x: tf.reduce_sum(x) < 20, lambda x: (x + module.step,), (x,))
        return {"y": tf.cond(tf.reduce_sum(x) > 0, lambda: x * module.step, lambda: x)}

    save_v2("loop", module, serve)


def write_fuzz_seed(name):
    """The model's files in one, less what graft does not read, so that the fuzzer's changes count."""
    model = saved_model_pb2.SavedModel.FromString((HERE / name / "saved_model.pb").read_bytes())
    meta = model.meta_graphs[0]
    meta.ClearField("object_graph_def")
    meta.meta_info_def.ClearField("stripped_op_list")
    nodes = list(meta.graph_def.node)
    for function in list(meta.graph_def.library.function):
        if "traced_save" in function.signature.name:
            meta.graph_def.library.function.remove(function)
        else:
            function.ClearField("arg_attr")
            nodes += function.node_def
    for node in nodes:
        for key in [key for key in node.attr if key.startswith("_") or key == "config_proto"]:
            del node.attr[key]
    *shards, index = sorted((HERE / name / "variables").iterdir())
    parts = [model.SerializeToString(deterministic=True), *(file.read_bytes() for file in (index, *shards))]
    SEEDS.mkdir(exist_ok=True, parents=True)
    (SEEDS / name).write_bytes(b"\n--------\n".join(parts))


def main():
    for old in HERE.glob("*/saved_model.pb*"):
        shutil.rmtree(old.parent)
    save_v1("tf1", dense_v1)
    save_v1("sharded", dense_v1, sharded=True)
    save_v1("partitioned", partitioned_v1)
    save_v1("text", lambda x: {"y": x * v1.Variable(2.0, use_resource=False)}, as_text=True)
    dense_v2()
    two_signatures()
    counter()
    loop()
    for name in ("sharded", "tf2", "loop"):
        write_fuzz_seed(name)
    for model in sorted(HERE.glob("*/saved_model.pb*")):
        (model.parent / "fingerprint.pb").unlink(missing_ok=True)
        loaded = tf.saved_model.load(str(model.parent))
        for key, function in loaded.signatures.items():
            results = function(**{name: tf.constant(FEEDS[name]) for name in function.structured_input_signature[1]})
            print(model.parent.name, key, {name: value.numpy().tolist() for name, value in results.items()})


if __name__ == "__main__":
    main()
