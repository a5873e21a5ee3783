// The prose of `--help`. Each flag is described where it is declared.
#pragma once

namespace command::help {

struct Page {
  const char* name;
  const char* purpose;
  const char* examples;
};

inline constexpr const char* formats = R"(Formats of MODEL, told apart by content:
  a SavedModel's folder, a GraphDef (.pb, .pbtxt), a TensorFlow Lite model (.tflite),
  MLIR text (.mlir), a TOSA flatbuffer (.tosa), or the folder that 'graft partition' wrote)";

inline constexpr Page overview{"graft", "Rewrites tensor graphs, and lowers TensorFlow models to TOSA 1.0.",
                               R"(Examples:
  graft info model.pb                  what is in it, and can it be lowered?
  graft lower model.pb -o model.mlir   convert it
  graft verify model.pb                does the conversion give the same results?
  graft lower --help                   each subcommand has more examples

Exit status: 0 done; 1 a bad model, one that cannot be lowered, or a failed check; 2 wrong usage.)"};

inline constexpr Page lower{"lower", "Lower a model to TOSA 1.0, as MLIR text or a flatbuffer", R"(Examples:
  graft lower model.tflite -o model.tosa
  graft lower model.tflite --target iree -o model.mlir
  graft lower saved_model --signature serving_default -o model.mlir
  graft lower model.pb --input image=1x224x224x3 --output logits -o model.mlir
  graft lower saved_model --quantize int8 --calibration image=images.npy -o model.tosa
  graft lower model.pb --rules-file my.rules -o model.mlir
  graft lower model.pb -o model.tosa --report model.html
  graft lower model.pb --partial -o model.dot)"};

inline constexpr Page partition{"partition",
                                "Lower the parts of a model that a target takes, and keep the rest",
                                R"(Examples:
  graft partition detector.tflite --quantized-io -o parts
  graft partition model.tflite --target tosa-1.0-no-pro-fp -o parts
  graft verify parts)"};

inline constexpr Page rewrite{"rewrite", "Apply only the named rules to a model", R"(Examples:
  graft rewrite model.pb --rules simplify,relu --trace -o model.dot
  graft rewrite model.tflite --rules tfl --counts -o model.mlir
  graft rewrite model.mlir --rules mean --why-not)"};

inline constexpr Page grad{"grad", "Write a graph that gives the gradients of the sum of a model's outputs",
                           R"(Examples:
  graft grad model.pb --output loss --wrt dense/kernel dense/bias -o gradients.mlir
  graft grad model.tflite --wrt image -o saliency.mlir
  graft grad model.pb --wrt x --rules-file my.rules --counts)"};

inline constexpr Page run{"run", "Run a model on .npy files", R"(Examples:
  graft run model.tosa --input image.npy -o results
  graft run model.pb --input a=a.npy --input b=b.npy --output sum --threads 1 -o results)"};

inline constexpr Page verify{"verify", "Lower a model, run both graphs and compare", R"(Examples:
  graft verify model.pb --seed 7
  graft verify model.tflite --input image.npy --tolerance 1e-5
  graft verify model.pb --quantize int8 --calibration image=images.npy
  graft verify saved_model --json)"};

inline constexpr Page info{"info", "List inputs, outputs, ops, and what cannot be lowered", R"(Examples:
  graft info model.tflite
  graft info model.pb --input image=1x224x224x3 --json)"};

inline constexpr Page rules{"rules", "List the rules as they are written, test them or prove them",
                            R"(Examples:
  graft rules relu6 simplify
  graft rules --check
  graft rules --check --rules-file my.rules
  graft rules --check mean --trials 1000 --seed 3
  graft rules --prove round elu transpose
  graft rules --lint tidy)"};

inline constexpr Page passes{"passes", "List the passes that a model goes through, in order", R"(Examples:
  graft passes
  graft passes --target iree)"};

}  // namespace command::help
