"""Validates and runs TOSA text with upstream MLIR, so that no code of graft judges graft."""

import ctypes
import multiprocessing
import os
import re
import subprocess
from pathlib import Path

import numpy as np

LLVM = Path(os.environ.get("LLVM_ROOT", "/usr/lib/llvm-22"))

TO_LLVM = (
    "builtin.module(tosa-to-mlprogram,"
    "func.func(tosa-optional-decompositions,tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg),"
    "func.func(tosa-to-arith{include-apply-rescale},tosa-to-tensor),canonicalize,"
    "convert-elementwise-to-linalg,"
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops"
    " function-boundary-type-conversion=identity-layout-map},"
    "func.func(convert-linalg-to-loops,llvm-request-c-wrappers),"
    "expand-strided-metadata,lower-affine,convert-scf-to-cf,arith-expand,convert-math-to-llvm,"
    "convert-math-to-libm,convert-index-to-llvm,convert-arith-to-llvm,finalize-memref-to-llvm,"
    "convert-func-to-llvm,convert-cf-to-llvm,reconcile-unrealized-casts)"
)
DTYPES = {
    "f32": np.float32, "f16": np.float16, "f64": np.float64, "i1": np.bool_, "i8": np.int8,
    "ui8": np.uint8, "i16": np.int16, "i32": np.int32, "i64": np.int64,
}  # fmt: skip

LARGE_CONSTANT = re.compile(r'"?tosa\.const\b[^\n]*?dense<"0x(\w{1024,})"> : (tensor<((?:\d+x)*)(f32|f16|i8|i16|i32)>)[^\n]*')

Signature = list[tuple[tuple[int, ...], type]]


class Failure(Exception):
    """A step failed; the message is one line."""


def call(*command: object, timeout: float = 900) -> str:
    """Returns the standard error."""
    try:
        done = subprocess.run([str(c) for c in command], capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Failure(f"no answer in {timeout} s") from None
    if done.returncode != 0:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise Failure(next((line for line in lines if "error" in line), lines[0])[:300])
    return done.stderr


def op_names(source: Path) -> list[str]:
    text = re.sub(r'"0x[0-9A-Fa-f]*"', "", source.read_text())
    return re.findall(r'^\s*(?:%[^=\n]+= )?"?(\w+\.[\w.]+)', text, re.MULTILINE)


def stated_targets(notes: str) -> list[str]:
    """What `graft lower` said that its result needs, as MLIR's options: two of them if either profile will do."""
    stated = re.search(r"^note: lowered .*; the result needs (.*)", notes, re.MULTILINE)
    if stated is None:
        raise Failure("no note says which profiles the result needs")
    profiles = [f"pro_{name.lower()}" for name in re.findall(r"PRO-(\w+)", stated[1])]
    extensions = ",".join(re.findall(r"EXT-(\w+)", stated[1])).lower()
    choices = profiles if " or " in stated[1] else [",".join(profiles)]
    return [f"profiles={choice}" + (f" extensions={extensions}" if extensions else "") for choice in choices]


def validate(source: Path, notes: str) -> None:
    foreign = {op for op in op_names(source) if not op.startswith(("tosa.", "func."))}
    if foreign:
        raise Failure(f"not TOSA: {', '.join(sorted(foreign))}")
    for target in stated_targets(notes):
        attach = f"--tosa-attach-target=specification_version=1.0 level=8k {target}"
        call(LLVM / "bin/mlir-opt", attach, "--tosa-validate=strict-op-spec-alignment", source, "-o", os.devnull)


def signature(source: Path) -> tuple[Signature, Signature]:
    header = re.search(r"func\.func (?:public )?@main\((.*?)\) -> (.*)", source.read_text())
    if header is None:
        raise Failure("no line of the form 'func.func @main(...) -> ...'")

    def tensors(text: str) -> Signature:
        if re.search(r"tensor<[^>]*[?*]", text):
            raise Failure("the signature of @main is not static")
        found = re.findall(r"tensor<((?:\d+x)*)(\w+)>", text.split(" attributes ")[0])
        return [(tuple(int(d) for d in dims.split("x")[:-1]), DTYPES[dtype]) for dims, dtype in found]

    return tensors(header[1]), tensors(header[2])


def hoist_weights(source: Path, target: Path) -> list[np.ndarray]:
    """Turns large constants into trailing arguments: LLVM takes minutes to compile them as text."""
    weights: list[np.ndarray] = []
    arguments: list[str] = []

    def hoist(found: re.Match[str]) -> str:
        digits, tensor, dims, dtype = found.groups()
        if dtype in ("i8", "i32") and dims.count("x") == 1:  # MLIR miscompiles a rescale whose multipliers are an argument.
            return found[0]
        name = f"%hoisted{len(weights)}"
        weights.append(np.frombuffer(bytes.fromhex(digits), DTYPES[dtype]).reshape([int(d) for d in dims.split("x")[:-1]]).copy())
        arguments.append(f"{name}: {tensor}")
        return f"tosa.identity {name} : ({tensor}) -> {tensor}"

    text = source.read_text()
    if text.count("func.func") == 1:
        text = LARGE_CONSTANT.sub(hoist, text)
        text = re.sub(r"@main\((.*?)\) ->", lambda m: f"@main({', '.join(filter(None, [m[1], *arguments]))}) ->", text, count=1)
    target.write_text(text)
    return weights


def copy_at_variables(source: Path) -> None:
    """MLIR reads a variable in place, and writes garbage to one unless the operand has a buffer of its own."""
    copy = "bufferization.alloc_tensor() copy"
    text = source.read_text()
    text = re.sub(r"%(\d+) = (tosa\.variable_read .* : (tensor<\w+>).*)", rf"%held\1 = \2\n%\1 = {copy}(%held\1) : \3", text)
    text = re.sub(
        r"(tosa\.variable_write .*), (%[\w#]+) : (tensor<\w+>)",
        lambda m: f"%new{m.start()} = {copy}({m[2]}) : {m[3]}\n{m[1]}, %new{m.start()} : {m[3]}",
        text,
    )
    source.write_text(text)


def compile_library(source: Path, scratch: Path) -> Path:
    lowered, ir, library = scratch / "llvm.mlir", scratch / "main.ll", scratch / "main.so"
    call(LLVM / "bin/mlir-opt", f"--pass-pipeline={TO_LLVM}", source, "-o", lowered)
    call(LLVM / "bin/mlir-translate", "--mlir-to-llvmir", lowered, "-o", ir)
    call(LLVM / "bin/llc", "-O1", "-filetype=obj", "-relocation-model=pic", ir, "-o", scratch / "main.o")
    call("cc", "-shared", "-Wl,-Bsymbolic", scratch / "main.o", "-o", library, "-lm",
         f"-L{LLVM}/lib", f"-Wl,-rpath,{LLVM}/lib", "-lmlir_c_runner_utils")  # fmt: skip
    return library


def invoke(library: Path, inputs: list[np.ndarray], results: Signature, out: Path, step: int) -> None:
    """A memref descriptor is 64-bit words: two pointers, an offset, the sizes, the strides."""
    descriptors = [
        np.array([x.ctypes.data, x.ctypes.data, 0, *x.shape, *(s // x.itemsize for s in x.strides)], np.int64) for x in inputs
    ]
    returned = np.zeros(sum(3 + 2 * len(shape) for shape, _ in results), np.int64)
    main = ctypes.CDLL(str(library))._mlir_ciface_main
    main(*(ctypes.c_void_p(d.ctypes.data) for d in [returned, *descriptors]))
    words = returned.tolist()
    for k, (shape, dtype) in enumerate(results):
        rank, size = len(shape), np.dtype(dtype).itemsize
        data, offset, strides = words[1], words[2], words[3 + rank : 3 + 2 * rank]
        words = words[3 + 2 * rank :]
        span = 1 + sum((n - 1) * s for n, s in zip(shape, strides))
        raw = ctypes.string_at(data + offset * size, span * size)
        if dtype is np.bool_:
            raw = (np.frombuffer(raw, np.uint8) & 1).tobytes()
        np.save(out / f"{step}.{k}.npy", np.ndarray(shape, dtype, raw, strides=[s * size for s in strides]))


def execute(source: Path, calls: list[list[np.ndarray]], scratch: Path) -> list[list[np.ndarray]]:
    """The results of each call. All are made in one process, which keeps the variables."""
    arguments, results = signature(source)
    if [shape for shape, _ in arguments] != [x.shape for x in calls[0]]:
        raise Failure(f"@main takes {[shape for shape, _ in arguments]}, expected {[x.shape for x in calls[0]]}")
    weights = hoist_weights(source, scratch / "hoisted.mlir")
    copy_at_variables(scratch / "hoisted.mlir")
    library = compile_library(scratch / "hoisted.mlir", scratch)

    def invoke_all() -> None:
        for step, inputs in enumerate(calls):
            typed = [np.array(x, dtype, order="C") for x, (_, dtype) in zip(inputs, arguments)]
            invoke(library, typed + [weight.copy() for weight in weights], results, scratch, step)

    child = multiprocessing.get_context("fork").Process(target=invoke_all)
    child.start()
    child.join(900)
    if child.exitcode != 0:
        child.kill()
        raise Failure(f"the compiled program crashed or hung (status {child.exitcode})")
    return [[np.load(scratch / f"{step}.{k}.npy") for k in range(len(results))] for step in range(len(calls))]
