// --quantize and --calibration.
#include <cmath>

#include "command/folder.hpp"

using command_test::Folder;
using command_test::Outcome;
using doctest::Contains;
using graft::Tensor;

namespace {

const char* const flags = " model.pb --quantize int8 --calibration in/x=xs.npy --calibration y=ys.npy ";

Tensor waves(const graft::Shape& shape, double size) {
  std::vector<double> elements(static_cast<std::size_t>(graft::element_count(shape)));
  for (std::size_t k = 0; k < elements.size(); ++k) {
    elements[k] = size * std::sin(size * static_cast<double>(k));
  }
  return Tensor::of(shape, elements);
}

struct WithSamples : Folder {
  WithSamples() {
    graft::write_npy(at("xs.npy"), waves({40, 2}, 5));
    graft::write_npy(at("ys.npy"), waves({40, 2}, 2).cast(graft::DType::f32));
  }

  void refuses_samples(const Tensor& xs, std::initializer_list<const char*> words) const {
    graft::write_npy(at("xs.npy"), xs);
    refuses(graft::str("lower", flags, "-o new.tosa"), 1, words);
    CHECK(!has("new.tosa"));
  }
};

}  // namespace

TEST_CASE_FIXTURE(WithSamples, "ports stay floats, unless --quantized-io is given") {
  const Outcome lowered = graft(graft::str("lower", flags, "-o m.tosa"));
  CHECK(lowered.err == Contains("signal to noise over 8 calls: 4"));
  CHECK(lowered.err != Contains("warning"));
  graft::write_npy(at("x.npy"), Tensor::of<float>({1, 2}, {3, -4}));
  graft::write_npy(at("y.npy"), Tensor::of<float>({2}, {1, -2}));
  REQUIRE(graft("run m.tosa --input x.npy --input y.npy -o out").status == 0);
  CHECK(floats("out/1.npy")[0] + floats("out/0.npy")[0] == doctest::Approx(3 + 2).epsilon(0.02));

  refuses(graft::str("lower", flags, "--target ethos-u55"), 1, {"pro-fp", "--quantized-io"});
  const Outcome whole =
      graft(graft::str("lower", flags, "--target ethos-u55 --quantized-io --report r.json"));
  CHECK(whole.status == 0);
  CHECK(whole.out != Contains("f32"));
  CHECK(read("r.json") == Contains("\"zero_point\": "));
}

TEST_CASE_FIXTURE(WithSamples, "verify gives the noise of each output and the worst layers") {
  const Outcome text = graft(graft::str("verify", flags, "--quantized-io --target ethos-u85"));
  CHECK(text.status == 0);
  CHECK(text.out == Contains("over 40 calls:\n  output '"));
  CHECK(text.out == Contains("the layers that lose most:\n"));
  CHECK(text.out == Contains("  node 'sub' (tf.Sub): from 4"));

  // These lie far beyond the samples.
  graft::write_npy(at("x.npy"), Tensor::of<float>({1, 2}, {300, -400}));
  const Outcome json = graft(graft::str("verify", flags, "--input x.npy --input y.npy --json"));
  CHECK(json.out == Contains("\"noise\": {\"calls\": 1, \"outputs\": ["));
  CHECK(json.err == Contains("warning: output 'sub' is mostly noise: 0.1 dB"));
}

TEST_CASE_FIXTURE(WithSamples, "the ranges can be written out, and then stand in for the samples") {
  REQUIRE(graft(graft::str("lower", flags,
                           "--dump-after calibrate 2>&1 >direct.mlir | grep -v ^note >noted.mlir"))
              .status == 0);
  CHECK(read("noted.mlir") == Contains("quantfork.stats"));
  const Outcome again = graft("lower noted.mlir --quantize int8 --quantized-io");
  CHECK(again.status == 0);
  CHECK(again.out != Contains("f32"));
  CHECK(graft("passes --quantize int16").out == Contains("\ncalibrate "));
}

TEST_CASE_FIXTURE(WithSamples, "samples that would mean nothing are refused, or warned of") {
  refuses("lower model.pb --quantize int4", 2, {"'int8' or 'int16'"});
  refuses("lower model.pb --calibration y=ys.npy", 2, {"--quantize"});
  refuses("lower model.pb --quantize int8", 1, {"needs samples", "--calibration"});
  refuses("lower model.pb --quantize int8 --calibration y=ys.npy", 2, {"input 'in/x' has no samples"});
  refuses("lower model.pb --quantize int8 --calibration in/z=xs.npy", 2,
          {"for no input", "did you mean 'in/x'"});
  refuses(graft::str("lower", flags, "--calibration y=xs.npy"), 2, {"one file for input 'y'"});
  refuses(graft::str("lower", flags, "--report ys.npy"), 2, {"would replace the source file"});
  refuses_samples(waves({40, 3}, 1), {"input 'in/x'", "tensor<1x2xf32>", "tensor<40x3xf64>"});
  refuses_samples(waves({0, 2}, 1), {"input 'in/x'", "no samples"});
  refuses_samples(waves({}, 1), {"input 'in/x'", "first axis"});
  refuses_samples(waves({30, 2}, 1), {"input 'y'", "40 calls", "30"});
  Tensor spoilt = waves({40, 2}, 1);
  spoilt.mutable_data<double>()[35] = NAN;
  refuses_samples(spoilt, {"sample 17 of input 'in/x' holds NaN"});

  graft::write_npy(at("xs.npy"), waves({2, 2}, 0));
  graft::write_npy(at("ys.npy"), waves({2, 2}, 1));
  const Outcome few = graft(graft::str("lower", flags));
  CHECK(few.err == Contains("warning: the samples make only 2 calls, which is too few"));
  CHECK(few.err == Contains("warning: all samples of input 'in/x' hold only 0"));
}

TEST_CASE_FIXTURE(WithSamples, "a model that is already quantised is refused") {
  write("q.mlir",
        "func.func @main(%0: tensor<2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2xf32> {\n"
        "%1 = \"tfl.dequantize\"(%0) : (tensor<2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2xf32>\n"
        "return %1 : tensor<2xf32>\n}");
  refuses("lower q.mlir --quantize int8", 1, {"already quantised"});
}
