// Parses a file of MLIR text: its modules and their functions.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graft/io/mlir/conventions.hpp"
#include "graft/ir/builder.hpp"
#include "graft/ir/entry.hpp"
#include "graft/ir/graph.hpp"

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)
#include "graft/io/mlir/regions.hpp"
#endif

namespace graft {

/// Reads MLIR text. Ops of `dialect` are type-checked; other ops, attributes and types are carried as
/// they are. Errors name `file_name` with a line and a column.
GRAFT_ENTRY Graph parse_mlir(std::string_view text, const std::string& file_name, const Dialect& dialect);

#if !defined(GRAFT_COMPILED) || defined(GRAFT_COMPILE_FORMATS)

namespace detail::mlir {

class FileParser {
 public:
  FileParser(std::string_view text, const std::string& file, const Dialect& dialect)
      : in_(text, file),
        attributes_(in_),
        variables_(in_, attributes_),
        regions_(in_, attributes_, variables_, dialect),
        graph_(Graph::without_functions(file)) {}

  Graph parse() && {
    try {
      attributes_.define_aliases();
      while (!in_.at(Token::Kind::end)) {
        top_level_item();
      }
      require(!graph_.functions().empty(), "the file defines no function");
    } catch (const Error& error) {
      if (!error.place().empty()) {
        throw;
      }
      in_.error(in_.offset(), error.cause(), error.kind());
    }
    check_references();
    put_entry_first();
    return std::move(graph_);
  }

 private:
  /// What either form says of a function before its body.
  struct Header {
    std::size_t offset = 0;
    std::string name;
    bool is_public = true;
    Entries attributes;
    Types results;
    std::vector<std::string> argument_names;
    std::vector<std::string> result_names;
  };

  /// Aliases and resources have been read already.
  void top_level_item() {
    if (Source::is_alias(in_.peek())) {
      const Token alias = in_.take();
      in_.expect("=");
      in_.seek(in_.use(alias).end);
    } else if (in_.accept("{-#")) {
      while (!in_.accept("#-}") && !in_.at(Token::Kind::end)) {
        in_.take();
      }
    } else {
      item();
    }
  }

  void item() {
    Entries ignored;
    if (in_.accept("module") || in_.accept("builtin.module")) {
      if (in_.peek().is_named('@')) {
        in_.take();
      }
      attributes_.keyword_dictionary(ignored);
      module_body();
    } else if (in_.accept("\"builtin.module\"")) {
      generic_head(ignored);
      module_body();
      generic_tail(ignored);
    } else if (in_.accept("func.func")) {
      custom_function();
    } else if (in_.accept("\"func.func\"")) {
      generic_function();
    } else if (!variables_.declaration()) {
      in_.expected("a module or a function");
    }
    attributes_.location();
  }

  void module_body() {
    const Nesting level(depth_, in_);
    in_.expect("{");
    regions_.label();
    while (!in_.accept("}")) {
      item();
    }
  }

  /// `() <{properties}> (`.
  void generic_head(Entries& entries) {
    in_.expect("(");
    in_.expect(")");
    if (in_.accept("<")) {
      attributes_.dictionary(entries);
      in_.expect(">");
    }
    in_.expect("(");
  }

  /// `) {attributes} : () -> ()`.
  void generic_tail(Entries& entries) {
    in_.expect(")");
    attributes_.dictionary(entries);
    in_.expect(":");
    parse_function_type(in_);
  }

  /// The name that the attributes of an argument or a result give it.
  static std::string port_name(const Entries& entries) {
    const Parsed* path = find_entry(entries, "tf_saved_model.index_path");
    if (path != nullptr && path->entries.size() == 1) {
      return find_text(path->entries, "");
    }
    return find_text(entries, name_attribute);
  }

  std::string port_name() {
    Entries entries;
    attributes_.dictionary(entries);
    return port_name(entries);
  }

  void custom_function() {
    Header header;
    header.is_public = !in_.accept("private") && !in_.accept("nested");
    in_.accept("public");
    header.offset = in_.offset();
    header.name = in_.unquote(in_.expect_named('@', "the name of a function"));
    Parameters parameters;
    bool all_named = true;
    in_.expect("(");
    in_.list_until(")", [&] {
      const Token value = in_.peek();
      if (value.is_named('%')) {
        in_.take();
        in_.expect(":");
      }
      all_named = all_named && value.is_named('%');
      Type type = parse_type(in_);
      header.argument_names.push_back(port_name());
      parameters.push_back({value, std::move(type), attributes_.location()});
    });
    custom_results(header);
    attributes_.keyword_dictionary(header.attributes);
    if (!in_.accept("{")) {
      declare_only(header);
    } else if (all_named) {
      define(header, std::move(parameters));
    } else {
      in_.error(header.offset, "a function with a body must name its arguments");
    }
  }

  void custom_results(Header& header) {
    if (!in_.accept("->")) {
      return;
    }
    if (!in_.accept("(")) {
      header.results.push_back(parse_type(in_));
      return;
    }
    in_.list_until(")", [&] {
      header.results.push_back(parse_type(in_));
      header.result_names.push_back(port_name());
    });
  }

  /// Its name may come after its body, so the body is first skipped and then read.
  void generic_function() {
    Header header;
    header.offset = in_.offset();
    generic_head(header.attributes);
    const std::size_t body = in_.offset();
    in_.skip_brackets();
    generic_tail(header.attributes);
    const std::size_t end = in_.taken_end();
    header.name = find_text(header.attributes, "sym_name");
    const std::string visibility = find_text(header.attributes, "sym_visibility");
    header.is_public = visibility.empty() || visibility == "public";
    header.argument_names = port_names(find_entry(header.attributes, "arg_attrs"));
    header.result_names = port_names(find_entry(header.attributes, "res_attrs"));
    const Parsed* type = find_entry(header.attributes, "function_type");
    if (header.name.empty() || type == nullptr || !type->function_type) {
      in_.error(header.offset, "a function needs 'sym_name' and 'function_type'");
    }
    const FunctionType& signature = *type->function_type;
    header.results = signature.results;
    in_.seek(body);
    in_.expect("{");
    if (in_.at("}")) {
      declare_only(header);
    } else {
      Parameters parameters = regions_.label();
      const auto has_type = [](const Parameter& parameter, const Type& input) {
        return parameter.type == input;
      };
      if (!std::equal(parameters.begin(), parameters.end(), signature.inputs.begin(), signature.inputs.end(),
                      has_type)) {
        in_.error(body, "the arguments differ from the function's type");
      }
      define(header, std::move(parameters));
    }
    in_.seek(end);
  }

  static std::vector<std::string> port_names(const Parsed* list) {
    std::vector<std::string> names;
    for (std::size_t i = 0; list != nullptr && i < list->entries.size(); ++i) {
      names.push_back(port_name(list->entries[i].parsed->entries));
    }
    return names;
  }

  /// Pads `names` to `count`, and fills its gaps from TensorFlow's `tf.entry_function = {inputs = "a,b"}`.
  static void complete(std::vector<std::string>& names, std::size_t count, const Header& header,
                       std::string_view side) {
    const Parsed* entry = find_entry(header.attributes, "tf.entry_function");
    const std::string joined = entry == nullptr ? "" : find_text(entry->entries, side);
    names.resize(count);
    for (std::size_t i = 0, start = 0; i < count && start < joined.size(); ++i) {
      const std::size_t stop = std::min(joined.find(',', start), joined.size());
      if (names[i].empty()) {
        names[i] = joined.substr(start, stop - start);
      }
      start = stop + 1;
    }
  }

  void claim_name(const Header& header) {
    if (!names_.insert(header.name).second) {
      in_.error(header.offset, str("function ", quote(header.name), " is defined twice"));
    }
  }

  void declare_only(const Header& header) {
    claim_name(header);
    bodiless_.emplace(header.name, header.offset);
  }

  void define(Header& header, Parameters parameters) {
    claim_name(header);
    complete(header.argument_names, parameters.size(), header, "inputs");
    complete(header.result_names, header.results.size(), header, "outputs");
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (!header.argument_names[i].empty()) {
        parameters[i].name = header.argument_names[i];
      }
    }
    const Region body = graph_.add_function(header.name);
    body.set_public(header.is_public);
    Builder builder(body);
    const Types returned = regions_.block(builder, parameters);
    if (body.yield().location().op != "func.return") {
      in_.error(in_.taken_end() - 1, "a function must end with 'return'");
    }
    if (returned != header.results) {
      in_.error(header.offset, str("the function is said to return ", listed(header.results),
                                   ", but returns ", listed(returned)));
    }
    builder.set_results(body.results(), std::move(header.result_names));
    if (header.is_public && !first_public_) {
      first_public_ = body;
    }
  }

  static std::string listed(const Types& types) {
    std::string out;
    for (const Type& type : types) {
      out += str(out.empty() ? "" : ", ", type);
    }
    return str('(', out, ')');
  }

  /// The IR has no function without a body, so one may be left out only if nothing refers to it.
  void check_references() const {
    if (bodiless_.empty()) {
      return;
    }
    walk(graph_, [&](Op op) {
      for (const NamedAttribute& attribute : op.attributes()) {
        const auto* symbol = attribute.value.get_if<Symbol>();
        if (const auto found = symbol == nullptr ? bodiless_.end() : bodiless_.find(symbol->name);
            found != bodiless_.end()) {
          in_.error(found->second, str("function ", quote(found->first), " is used, but has no body"),
                    Error::Kind::unsupported);
        }
      }
    });
  }

  /// Without a `main` the first function is the entry, which a private one should not be.
  void put_entry_first() const {
    if (first_public_ && !graph_.find_function("main")) {
      const Table<Id>& order = first_public_.storage()->functions;
      auto* const entry = std::find(order.begin(), order.end(), first_public_.id());
      std::rotate(order.begin(), entry, entry + 1);
    }
  }

  Source in_;
  AttributeParser attributes_;
  Variables variables_;
  RegionParser regions_;
  Graph graph_;
  Region first_public_;
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, std::size_t> bodiless_;
  std::int64_t depth_ = 0;
};

}  // namespace detail::mlir

GRAFT_ENTRY Graph parse_mlir(std::string_view text, const std::string& file_name, const Dialect& dialect) {
  return detail::mlir::FileParser(text, file_name, dialect).parse();
}

#endif

}  // namespace graft
