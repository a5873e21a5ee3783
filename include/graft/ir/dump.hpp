// A short listing of a graph for people to read in messages. Files are written by `io/`.
#pragma once

#include <string>
#include <unordered_map>

#include "graft/ir/graph.hpp"

namespace graft::detail {

class Dumper {
 public:
  std::string region(Region body, const std::string& indent) {
    std::string out;
    for (const Value argument : body.arguments()) {
      out += str(indent, name(argument), " : ", argument.type(), '\n');
    }
    for (const Op inner : body.ops()) {
      out += str(indent, op(inner), '\n');
      for (const Region nested : inner.regions()) {
        out += str(indent, "{\n", region(nested, indent + "  "), indent, "}\n");
      }
    }
    return str(out, indent, "return ", names(body.results()), '\n');
  }

 private:
  std::string op(Op shown) {
    std::string out = names(shown.results()) + " = ";
    if (shown.is(builtin::constant)) {
      return out + to_string(*shown.result().constant());
    }
    out += str(shown.name(), '(', names(shown.operands()));
    for (const NamedAttribute& attribute : shown.attributes()) {
      const AttributeSpec* declared = shown.spec().find_attribute(attribute.name);
      const bool has_default = declared != nullptr && declared->source == AttributeSpec::Source::fallback;
      if (!has_default || declared->fallback.attribute() != attribute.value) {
        out += str(", ", attribute.name, " = ", attribute.value);
      }
    }
    return shown.result_count() == 0 ? out + ")" : str(out, ") : ", shown.result().type());
  }

  std::string name(Value value) {
    if (value.op().is(builtin::argument) && !value.op().location().node.empty()) {
      return str('%', value.op().location().node);
    }
    return str('%', numbers_.try_emplace(value.id(), numbers_.size()).first->second);
  }

  std::string names(const Values& values) {
    std::string out;
    for (const Value value : values) {
      out += str(out.empty() ? "" : ", ", name(value));
    }
    return out;
  }

  std::unordered_map<Id, std::size_t> numbers_;
};

/// One op to a line. Attributes at their default are left out.
inline std::string dump(Region region, const std::string& indent = {}) {
  return Dumper().region(region, indent);
}

}  // namespace graft::detail
