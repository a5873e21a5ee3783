"""Writes frames.pb, for frames_test.cpp: TensorFlow 1's loops and conditions, and lists of both kinds.

Every case takes `x` and `n`. The constants `x/K` and `n/K` are inputs, and `CASE/K` is what TensorFlow gave.
One case is also written alone: with frames in alone.pb, and with a library of functions in functions.pbtxt.
"""

from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.ops import list_ops


def nested_loops(x, n):
    def outer(i, total):
        inner = tf.while_loop(lambda j, _: j <= i, lambda j, t: (j + 1, tf.tanh(t) + x), (0, total))
        return i + 1, inner[1] * 0.5

    return tf.while_loop(lambda i, _: i < n, outer, (0, x))[1]


def nested_conditions(x, n):
    def inner():
        return tf.cond(n > 2, lambda: (x * x, 1.0), lambda: (tf.split(x, 2)[1][:1] + x, 2.0))

    value, scale = tf.cond(n > 0, inner, lambda: (-x, 3.0))
    return value * scale


def one_predicate_twice(x, n):
    positive = n > 0
    first = tf.cond(positive, lambda: x + 1, lambda: x - 1)
    return tf.cond(positive, lambda: first * 2, lambda: first * x)


def condition_in_loop(x, n):
    def body(i, total):
        return i + 1, tf.cond(tf.equal(i, 1), lambda: total * x, lambda: total + 1)

    return tf.while_loop(lambda i, _: i < n, body, (0, x))[1]


def loop_in_condition(x, n):
    def loop():
        return tf.while_loop(lambda i, _: i < n, lambda i, t: (i + 1, t + x), (0, x))[1]

    return tf.cond(n > 1, loop, lambda: x * 7)


def asserted(x, n):
    with tf.control_dependencies([tf.Assert(n >= 0, [x])]):
        return x + 1


def two_exits(x, n):
    """The counter is an i64, which is narrowed inside the loop too."""
    count, total = tf.while_loop(lambda i, _: i < tf.cast(n, tf.int64), lambda i, t: (i + 2, t * x), (np.int64(0), x))
    return total + tf.cast(count, tf.float32)


def two_merges(x, n):
    def both():
        square = x * x
        return square + 1, square * 3

    first, second = tf.cond(n > 0, both, lambda: (-x, x + 2))
    return first - second


def branch_waits(x, n):
    outside = tf.tanh(x)

    def waiting():
        with tf.control_dependencies([outside]):
            return x * 5

    return tf.cond(n > 1, waiting, lambda: x - 5)


def merge_waits(x, n):
    """As TensorFlow's optimisers leave a condition."""
    if_false, if_true = tf.raw_ops.Switch(data=x, pred=n > 0)
    results = [if_false * 2, if_true + 1]
    with tf.control_dependencies([-if_true, if_false.op, tf.tanh(x)]):
        return tf.raw_ops.Merge(inputs=results, name="waiting")[0]


def array_scan(x, n):
    return tf.scan(lambda total, row: tf.tanh(total + row), x) + tf.cast(n, tf.float32)


def array_of_integers(x, n):
    """Only the write in the loop tells the shape of an element."""
    array = tf.TensorArray(tf.int32, size=tf.shape(x)[0], infer_shape=False)
    _, array = tf.while_loop(lambda i, _: i < 4, lambda i, a: (i + 1, a.write(3 - i, [i, n])), (0, array))
    return array.gather([2, 0]) + array.size()


def array_scatter(x, n):
    return tf.TensorArray(tf.float32, size=4).scatter([2, 0, 3, 1], x).read(n)


def list_partly_written(x, n):
    rows = list_ops.tensor_list_from_tensor(x, element_shape=None)

    def body(i, out):
        return i + 1, list_ops.tensor_list_set_item(out, i, list_ops.tensor_list_get_item(rows, i, tf.float32))

    empty = list_ops.tensor_list_reserve([-1], list_ops.tensor_list_length(rows), tf.float32)
    _, out = tf.while_loop(lambda i, _: i < n, body, (0, empty))
    return list_ops.tensor_list_stack(out, tf.float32, element_shape=[3])


def array_of_any_size(x, n):
    return tf.TensorArray(tf.float32, size=n + 1).write(0, x).read(0)


def array_that_grows(x, n):
    return tf.TensorArray(tf.float32, size=1, dynamic_size=True).write(n, x).read(n)


def array_of_two_shapes(x, n):
    return tf.TensorArray(tf.float32, size=4, infer_shape=False).write(n, x).write(3 - n, x[0]).read(n)


def lone_switch(x, n):
    return tf.raw_ops.Merge(inputs=[tf.raw_ops.Switch(data=x, pred=n > 0)[1], x])[0] * 0


CASES = [nested_loops, nested_conditions, one_predicate_twice, condition_in_loop, loop_in_condition, asserted]
CASES += [two_exits, two_merges, branch_waits, merge_waits]
CASES += [array_scan, array_of_integers, array_scatter, list_partly_written]
REFUSED = [array_of_any_size, array_that_grows, array_of_two_shapes, lone_switch]


def inputs():
    return tf.placeholder(tf.float32, [4, 3], "x"), tf.placeholder(tf.int32, [], "n")


def alone(case):
    with tf.Graph().as_default() as graph:
        tf.identity(case(*inputs()), case.__name__)
    return graph.as_graph_def()


def main():
    tf.disable_v2_behavior()
    x, n = inputs()
    results = {case.__name__: tf.identity(case(x, n), case.__name__) for case in CASES}
    for case in REFUSED:
        tf.identity(case(x, n), case.__name__)
    for k, count in enumerate([0, 1, 3]):
        data = np.random.default_rng(k).normal(size=(4, 3)).astype(np.float32)
        with tf.Session() as session:
            values = session.run(results, {x: data, n: count})
        for name, value in {"x": data, "n": count, **values}.items():
            tf.constant(value, name=f"{name}/{k}")
    Path(__file__).with_name("frames.pb").write_bytes(tf.get_default_graph().as_graph_def().SerializeToString())
    Path(__file__).with_name("alone.pb").write_bytes(alone(condition_in_loop).SerializeToString())
    tf.enable_control_flow_v2()
    Path(__file__).with_name("functions.pbtxt").write_text(str(alone(condition_in_loop)))


if __name__ == "__main__":
    main()
