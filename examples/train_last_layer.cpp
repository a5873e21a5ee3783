// Forgets the last layer of shapes.pb and trains it again, on graft's kernels: train_last_layer shapes.pb
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include "graft/gradients.hpp"
#include "graft/kernels/interpreter.hpp"
#include "graft/read.hpp"

using namespace graft;

namespace {

constexpr std::int64_t side = 24;
constexpr std::int64_t kinds = 4;

/// A disc, a square, a triangle or a cross.
Tensor picture(std::size_t kind, double radius) {
  std::vector<float> pixels;
  for (std::int64_t at = 0; at < side * side; ++at) {
    const std::int64_t row = at / side;
    const double across = std::fabs(static_cast<double>(at % side) - 11.5) / radius;
    const double down = (static_cast<double>(row) - 11.5) / radius;
    const double far = std::max(across, std::fabs(down));
    const std::array is_inside{std::hypot(across, down) < 0.85,
                               far<0.75, down> - 0.5 && std::sqrt(3) * across < 1 - down,
                               far < 1 && std::min(across, std::fabs(down)) < 0.3};
    pixels.push_back(is_inside.at(kind) ? 0.8F : 0);
  }
  return Tensor::of({1, side, side, 1}, pixels);
}

/// The last layer alone, from its features, weights and bias, and a label, to the cross entropy.
Graph loss_of_last_layer(const char* path) {
  Graph graph =
      read_model(path, tf::dialect(), {.inputs = {{"Reshape"}, {"dense"}, {"bias"}}, .outputs = {"BiasAdd"}});
  Builder b(graph);
  const Value label = b.argument(Type(DType::f32, {1, kinds}), "label");
  const Value logits = graph.main().results()[0];
  b.set_results({tf::Neg(b, tf::Sum(b, tf::Mul(b, label, tf::LogSoftmax(b, logits)), Ints{0, 1}))});
  return graph;
}

Tensor stepped(const Tensor& weights, const Tensor& slope) {
  std::vector<float> moved = weights.to_vector<float>();
  std::ranges::transform(moved, slope.to_vector<float>(), moved.begin(),
                         [](float w, float g) { return w - (0.05F * g); });
  return Tensor::of(weights.shape(), moved);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: train_last_layer shapes.pb\n", stderr);
    return 2;
  }
  Interpreter interpreter(tf::kernels());
  const Graph body = read_model(argv[1], tf::dialect(), {.outputs = {"Reshape"}});
  std::vector<std::pair<Tensor, Tensor>> samples;
  for (std::size_t k = 0; k < 3 * kinds; ++k) {
    std::vector<float> label(kinds);
    label[k % kinds] = 1;
    const Tensor image = picture(k % kinds, 6 + (static_cast<double>(k) / 4));
    samples.emplace_back(interpreter.run(body, {image})[0], Tensor::of({1, kinds}, label));
  }

  const Graph loss = loss_of_last_layer(argv[1]);
  Graph slopes = loss.clone();
  differentiate(slopes, {"dense", "bias"});

  Tensor weights = Tensor::splat(loss.main().arguments()[1].type(), 0);
  Tensor bias = Tensor::splat(loss.main().arguments()[2].type(), 0);
  std::vector<double> losses(10);
  for (double& mean : losses) {
    for (const auto& [features, label] : samples) {
      const Tensors inputs{features, weights, bias, label};
      mean += interpreter.run(loss, inputs)[0].at<double>(0) / static_cast<double>(samples.size());
      const Tensors gradients = interpreter.run(slopes, inputs);
      weights = stepped(weights, gradients[0]);
      bias = stepped(bias, gradients[1]);
    }
    std::printf("loss %.4f\n", mean);
  }
  return losses.back() < losses.front() / 4 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
