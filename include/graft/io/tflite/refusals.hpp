// The operators that the reader passes over, and what the opaque ops that stand for them keep.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "graft/io/tflite/model.hpp"
#include "graft/ir/attribute.hpp"

namespace graft::detail::tflite {

/// The first of each kind, from all subgraphs, so that one error can name them all.
class Refusals {
 public:
  void add(const Operator& op, const Error& error) {
    if (kinds_.emplace(op.table.scalar<std::uint32_t>(Operator::code_slot), kind_of(error)).second) {
      firsts_.push_back(error);
    }
  }

  /// Throws if there are any.
  void raise() const {
    if (firsts_.size() == 1) {
      throw Error(firsts_.front());
    }
    std::string list;
    for (const Error& refusal : firsts_) {
      list += str("\n  ", refusal.what());
    }
    if (!list.empty()) {
      decline(firsts_.size(), " kinds of operator are not supported; the first of each is:", list);
    }
  }

 private:
  /// The cause without the tensor that it starts with.
  static std::string kind_of(const Error& error) {
    const std::string& cause = error.cause();
    const std::size_t end = cause.rfind("': ");
    return cause.starts_with("tensor '") && end != std::string::npos ? cause.substr(end) : cause;
  }

  std::vector<Error> firsts_;
  std::set<std::pair<std::uint32_t, std::string>> kinds_;  // Their operator codes and causes.
};

/// Says why an op is opaque. It also keeps the op so when its text is read again.
inline NamedAttribute unsupported(const Error& refusal) { return {"graft.unsupported", refusal.cause()}; }

/// An op's name and attributes, as far as the file and the table of options give them.
struct Description {
  std::string name = "tfl.custom";
  Attributes attributes{};
};

inline Description describe(const Model& model, const Operator& op) {
  Description out;
  if (const std::string_view code = model.custom_name(op); !code.empty()) {
    const std::string_view bytes = model.custom_options(op);
    out.attributes.push_back({"custom_code", code});
    out.attributes.push_back({"custom_option", Tensor::from_bytes(Type(DType::u8, {std::ssize(bytes)}),
                                                                  std::as_bytes(std::span(bytes)))});
  }
  try {
    const std::string_view builtin = model.builtin(op);
    out.name = op_name(builtin);
    const Options* kind = options_of(builtin);
    for (std::size_t i = 0; kind != nullptr && i < kind->fields.size(); ++i) {
      if (const Option& field = kind->fields[i]; !field.attribute.empty()) {
        out.attributes.push_back(
            {field.attribute, field.read(op.options(builtin), static_cast<flat::Slot>(i))});
      }
    }
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::unsupported) {
      throw;
    }
  }
  return out;
}

}  // namespace graft::detail::tflite
