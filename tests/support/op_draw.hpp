// Runs one op's sampler with nothing fixed, to test a declaration and its kernel on their own.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "graft/ir/op_spec.hpp"
#include "graft/ir/sampler.hpp"

namespace support {

/// Takes every proposal, and fills the operands with small numbers and a few extreme ones.
class OpDraw final : public graft::Sampler {
 public:
  OpDraw(const graft::OpSpec& spec, std::uint64_t seed) : random_(seed) {
    for (const graft::AttributeSpec& declared : spec.attributes()) {
      if (declared.sort == graft::Sort::boolean) {
        attributes.push_back({declared.name, one_in(2)});
      } else if (declared.sort == graft::Sort::real &&
                 declared.source == graft::AttributeSpec::Source::none) {
        attributes.push_back({declared.name, 0.25});
      }
    }
    spec.sample(*this);
    for (const auto& [index, tensor] : drawn_) {
      operands.push_back(tensor);
    }
  }

  graft::Tensors operands;
  graft::Attributes attributes;
  /// The operands that need not be constants.
  std::set<std::size_t> variables;

  std::int64_t integer(std::int64_t low, std::int64_t high) override {
    return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }

  graft::Type operand(std::size_t i, const graft::Type& proposed,
                      std::optional<graft::Range> range) override {
    std::vector<double> elements(static_cast<std::size_t>(proposed.size()));
    for (double& element : elements) {
      element = range ? range->low + ((range->high - range->low) * static_cast<double>(integer(0, 16)) / 16)
                      : any_element(proposed.dtype());
    }
    variables.insert(i);
    const graft::Tensor drawn = graft::Tensor::of(proposed.shape(), elements).cast(proposed.dtype());
    return constant(i, drawn.with(proposed.quantization())).type();
  }

  graft::Tensor constant(std::size_t i, const graft::Tensor& proposed) override {
    drawn_.insert_or_assign(i, proposed);
    return proposed;
  }

  graft::Attribute attribute(std::string_view name, graft::Attribute proposed) override {
    std::erase_if(attributes, [&](const graft::NamedAttribute& given) { return given.name == name; });
    attributes.push_back({name, proposed});
    return proposed;
  }

  std::size_t list_length(std::size_t proposed) override { return proposed; }
  [[nodiscard]] bool is_free(std::size_t /*i*/) const override { return true; }
  [[nodiscard]] const graft::Type* wanted() const override { return nullptr; }

 private:
  double any_element(graft::DType dtype) {
    if (dtype == graft::DType::boolean) {
      return static_cast<double>(integer(0, 1));
    }
    if (one_in(12)) {
      return pick<double>({NAN, INFINITY, -INFINITY, 2147483647, -2147483648.0, 0.1, -1e-3, 46341});
    }
    return static_cast<double>(integer(-32, 32)) / 4;
  }

  std::mt19937_64 random_;
  std::map<std::size_t, graft::Tensor> drawn_;
};

}  // namespace support
