// Reads JSON, with Boost.PropertyTree, into a tree whose values know their paths, so that an error can name
// one.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graft/io/text.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/limits.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#ifndef __cpp_rtti
// The tree names types in the errors of members that are not used here, and g++ refuses that without RTTI.
#include <boost/property_tree/ptree_fwd.hpp>
#pragma push_macro("BOOST_PROPERTY_TREE_THROW")
#undef BOOST_PROPERTY_TREE_THROW
#define BOOST_PROPERTY_TREE_THROW(error) throw ptree_error("bad path or data")
#include <boost/property_tree/ptree.hpp>
#pragma pop_macro("BOOST_PROPERTY_TREE_THROW")
#endif
#include <boost/property_tree/json_parser.hpp>
#include <sstream>
#endif

namespace graft::detail::json {

/// Boost does not tell a string from a number or a word, nor an empty string from an empty list or object.
struct Node {
  std::string place;  // As in `plan.json:parts[0].file`.
  std::string key;    // If it is a field.
  std::string spelling;
  std::vector<Node> children{};

  [[noreturn]] void refuse(std::string_view cause, Error::Kind fault = Error::Kind::invalid) const {
    throw Error(fault, std::string(cause), place);
  }

  [[nodiscard]] bool is_list() const { return children.empty() ? spelling.empty() : children[0].key.empty(); }

  [[nodiscard]] const std::string& text() const {
    expect(children.empty(), "a string");
    return spelling;
  }

  [[nodiscard]] const std::vector<Node>& items() const {
    expect(is_list(), "a list");
    return children;
  }

  template <Number T>
  [[nodiscard]] T number() const {
    const std::optional<T> value = as<T>();
    expect(value.has_value(), std::integral<T> ? "a whole number that is in range" : "a number");
    return *value;
  }

  [[nodiscard]] const Node& field(std::string_view name) const {
    expect(spelling.empty(), "an object");
    if (const auto count = std::ranges::count(children, name, &Node::key); count != 1) {
      refuse(str("the field ", quote(name), count == 0 ? " is missing" : " is given twice"));
    }
    return *std::ranges::find(children, name, &Node::key);
  }

  /// However their numbers are spelt.
  [[nodiscard]] bool means(const Node& other) const {
    const auto is_same = [](const Node& left, const Node& right) {
      return left.key == right.key && left.means(right);
    };
    return std::ranges::equal(children, other.children, is_same) &&
           (spelling == other.spelling || (as<double>() && as<double>() == other.as<double>()));
  }

 private:
  void expect(bool holds, std::string_view noun) const {
    if (!holds) {
      refuse(str("expected ", noun));
    }
  }

  template <Number T>
  [[nodiscard]] std::optional<T> as() const {
    const char* const end = spelling.data() + spelling.size();
    T value{};
    const auto [stop, problem] = std::from_chars(spelling.data(), end, value);
    return problem == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
  }
};

GRAFT_ENTRY Node parse(std::string_view text, std::string_view file);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

/// Boost recurses without a limit.
inline void check_nesting(std::string_view text, std::string_view file) {
  std::int64_t depth = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2U : 1U) {
    is_quoted = is_quoted != (text[i] == '"');
    if (!is_quoted && (text[i] == ']' || text[i] == '}')) {
      --depth;
    } else if (!is_quoted && (text[i] == '[' || text[i] == '{') && ++depth > limits::nesting) {
      fail_in_text(text, file, i, str("brackets are nested past the limit of ", limits::nesting),
                   Error::Kind::limit);
    }
  }
}

inline Node to_node(std::string place, std::string key, const boost::property_tree::ptree& tree, char joint) {
  constexpr std::size_t shown = 40;  // Or a long key would be copied for all that lies below it.
  Node node{std::move(place), std::move(key), tree.data()};
  for (const auto& [name, child] : tree) {
    const std::string step =
        name.empty() ? str('[', node.children.size(), ']') : str(joint, name.substr(0, shown));
    node.children.push_back(to_node(node.place + step, name, child, '.'));
  }
  return node;
}

GRAFT_ENTRY Node parse(std::string_view text, std::string_view file) {
  check_nesting(text, file);
  std::istringstream in{std::string(text)};
  boost::property_tree::ptree tree;
  try {
    boost::property_tree::read_json(in, tree);
  } catch (const boost::property_tree::json_parser_error& error) {
    throw Error(Error::Kind::invalid, error.message(), str(file, ':', error.line()));
  }
  return to_node(std::string(file), "", tree, ':');
}

#endif

}  // namespace graft::detail::json
