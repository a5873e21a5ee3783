"""usage: kernels_vww.py FOLDER    Writes a case with the architecture of visual wake words: int8 MobileNetV1 0.25 on 96x96."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from cases import write_case
from make_models import calibrate, sample


def main(folder: Path) -> None:
    tf.keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = tf.keras.applications.MobileNet((96, 96, 3), alpha=0.25, weights=None, classes=2)
    calibrate(model, rng)
    traced = tf.function(lambda x: model(x, training=False), autograph=False)
    frozen = convert_variables_to_constants_v2(traced.get_concrete_function(tf.TensorSpec((1, 96, 96, 3), name="x")))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample(model, rng, 1)] for _ in range(16))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    flatbuffer = converter.convert()

    reference_kernels = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(model_content=flatbuffer, experimental_op_resolver_type=reference_kernels)
    interpreter.allocate_tensors()
    argument, result = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    x = rng.normal(0, 20, argument["shape"]).clip(-128, 127).astype(np.int8)
    interpreter.set_tensor(argument["index"], x)
    interpreter.invoke()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(flatbuffer)
    y = interpreter.get_tensor(result["index"])
    write_case(folder, {argument["name"]: x}, {result["name"]: y}, [0], model="model.tflite")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
