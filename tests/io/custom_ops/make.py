"""Has TensorFlow write a SavedModel and a .tflite file with a custom op, beside this script."""

import shutil
from pathlib import Path

import tensorflow as tf
from tensorflow.lite.python.convert import register_custom_opdefs

HERE = Path(__file__).parent
OP = """name: "Addons>Blend"
input_arg { name: "x" type_attr: "T" }  input_arg { name: "y" type_attr: "T" }
output_arg { name: "blend" type_attr: "T" }  output_arg { name: "cast" type_attr: "to" }
attr { name: "T" type: "type" }  attr { name: "to" type: "type" }  attr { name: "weight" type: "float" }
attr { name: "shift" type: "int" }  attr { name: "negate" type: "bool" }  attr { name: "mode" type: "string" }
attr { name: "sizes" type: "list(int)" }"""

register_custom_opdefs([OP])
Value = tf.compat.v1.AttrValue
attributes = {
    "T": Value(type=tf.float32.as_datatype_enum),
    "to": Value(type=tf.int32.as_datatype_enum),
    "weight": Value(f=0.25),
    "shift": Value(i=-300),
    "negate": Value(b=True),
    "mode": Value(s=b"sum"),
    "sizes": Value(list=Value.ListValue(i=[-1, 1])),
}
with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
    x = tf.compat.v1.placeholder(tf.float32, [2, 2], "x")
    y = tf.compat.v1.placeholder(tf.float32, [2], "y")
    results = graph.create_op("Addons>Blend", [x, y], name="blend", attrs=attributes).outputs
    shutil.rmtree(HERE / "saved", ignore_errors=True)
    tf.compat.v1.saved_model.simple_save(session, str(HERE / "saved"), {"x": x, "y": y}, {"a": results[0], "b": results[1]})
    converter = tf.compat.v1.lite.TFLiteConverter.from_session(session, [x, y], results)
    converter.allow_custom_ops = True
    (HERE / "blend.tflite").write_bytes(converter.convert())
