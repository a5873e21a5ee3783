// Right sides as flat programs.
//
// Functions, completion and inference see only types, attributes and constants. So a right side is evaluated
// once for each kind of match, and what it built, with its computed terms and constants, is kept as a list
// of ops to add. A large graph has few kinds of match.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "graft/ir/keys.hpp"
#include "graft/pattern/evaluator.hpp"
#include "graft/pattern/rule_set.hpp"

namespace graft::detail {

/// For one graph.
class Programs {
 public:
  explicit Programs(Storage& graph) : graph_(graph) {}

  /// Whether the rule was built for a match like this one. If not, `record` can be told what it builds.
  bool find(const Rule& rule, Op root, std::span<Datum> slots) {
    const Id region = root.parent().id();
    const RightInputs& inputs = rule.right_inputs();
    key_.clear();
    if (!inputs.is_complete() || root.result_count() != 1 || rule.options().if_exact) {
      key_.spoil();
      return false;
    }
    const auto address = reinterpret_cast<std::uintptr_t>(&inputs);
    key_.add(address);
    key_.add(region, graph_.values[root.result().id()].type);
    // The root's result comes first, so that the key tells which captures are that.
    values_[0] = root.result().id();
    value_count_ = 1;
    for (const RightInput& input : inputs.terms()) {
      const Value value = input.term->form == Form::variable ? slots[input.term->slot].value() : Value();
      if (value && !input.gives_attributes) {
        add_value(value.id(), region);
      } else {
        add_other(input, slots);
      }
    }
    const Id start = key_.is_whole() ? starts_.find(key_, address / sizeof(inputs)) : no_id;
    return start != no_id && load(&words_[start]);
  }

  /// Adds the ops of the program that was found, and gives the replacement.
  Id run(const Origin& origin) {
    Table<Id>& in_region = graph_.regions[origin.region].ops;
    const Id* word = ops_;
    Id* next = values_ + value_count_;
    for (const Id* end = next + *word++; next != end; ++next) {
      const Id op = graph_.add_op(static_cast<std::uint16_t>(word[kind]), word[extra], origin);
      *next = graph_.add_result(op, word[type]);
      const Id* const last = word + operands + word[operand_count];
      for (word += operands; word != last; ++word) {
        graph_.add_operand(op, values_[*word]);
      }
      in_region.push_back(op);
    }
    return values_[*word];
  }

  /// Whether that program only gives the root another kind and other attributes.
  [[nodiscard]] bool only_recasts(Id root) const {
    const OpRecord& record = graph_.ops[root];
    const Id* const word = ops_ + 1;
    if (*ops_ != 1 || word[operand_count] != graph_.operand_end(root) - record.first_operand ||
        word[type] != graph_.values[record.first_result].type) {
      return false;
    }
    Id differences = word[operands + word[operand_count]] ^ static_cast<Id>(value_count_);
    for (Id i = 0; i < word[operand_count]; ++i) {
      differences |= values_[word[operands + i]] ^ graph_.uses[record.first_operand + i].value;
    }
    return differences == 0 && graph_.shares_attributes(root) && !graph_.may_have_effects(record.kind);
  }

  /// Runs such a program in the root's own records.
  void recast(Id root, std::uint16_t rule) {
    OpRecord& record = graph_.ops[root];
    record.kind = static_cast<std::uint16_t>(ops_[1 + kind]);
    record.extra = ops_[1 + extra];
    record.rule = rule;
  }

  [[gnu::noinline]] void record(std::span<const Op> created, Value replacement) {
    const std::size_t start = words_.size();
    if (!key_.is_whole() || start > most_words || created.size() > most_values) {
      return;
    }
    if (write(created, replacement)) {
      starts_.set(key_, static_cast<Id>(start));
    } else {
      words_.shrink_to(start);
    }
  }

 private:
  /// A program lists the zeros that it shares with its region, then the ops to add, each with these words,
  /// and then the replacement. Each list has its length first. A value is a place in `values_`, which the
  /// zeros and the results join in turn.
  enum Word : std::uint8_t { kind, extra, type, operand_count, operands };

  static constexpr std::size_t most_values = 256;
  static constexpr std::size_t most_words = 1 << 20;     // Of all programs.
  static constexpr std::size_t largest_constant = 1024;  // In bytes, that a program may hold on to.

  void add_value(Id value, Id region) {
    const ValueRecord& record = graph_.values[value];
    key_.add(record.type, number_of(value));
    const OpRecord& producer = graph_.ops[record.op];
    if (producer.kind == Storage::constant_kind) [[unlikely]] {
      add_elements(*Value(&graph_, value).constant());
    }
    if (producer.region != region) [[unlikely]] {
      graph_.note_use_in(region, value);
    }
    if (value_count_ == Key::most_words) [[unlikely]] {
      value_count_ = 0;  // The key is too long by now.
    }
  }

  /// Anything but a value starts with a word whose low half is no value's number.
  void add_mark(Sort sort, std::size_t size) {
    key_.add(static_cast<Id>(size), no_id - static_cast<Id>(sort));
  }

  [[gnu::noinline]] void add_elements(const Tensor& elements) {
    const std::span<const std::byte> bytes = elements.bytes();
    add_mark(Sort::tensor, bytes.size());
    add_bytes(bytes);
  }

  void add_bytes(std::span<const std::byte> bytes) {
    for (std::size_t at = 0; at < bytes.size() && key_.is_whole(); at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, &bytes[at], std::min<std::size_t>(8, bytes.size() - at));
      key_.add(word);
    }
  }

  [[gnu::noinline]] void add_other(const RightInput& input, std::span<Datum> slots) {
    if (input.term->form == Form::variable) {
      add_datum(slots[input.term->slot]);
      return;
    }
    try {
      add_datum(key_.is_whole() ? Evaluator(*input.term, slots).run() : Datum());
    } catch (const Error&) {
      key_.spoil();
    }
  }

  /// A value stands for the attributes of its op here.
  [[gnu::noinline]] void add_datum(const Datum& datum) {
    add_mark(datum.sort(), 0);
    switch (datum.sort()) {
      case Sort::boolean: key_.add(datum.as<bool>() ? 1 : 0); break;
      case Sort::integer: key_.add(static_cast<std::uint64_t>(datum.as<std::int64_t>())); break;
      case Sort::real: key_.add(std::bit_cast<std::uint64_t>(datum.as<double>())); break;
      case Sort::dtype: key_.add(static_cast<std::uint64_t>(datum.as<DType>())); break;
      case Sort::ints: add_list(std::as_bytes(std::span(datum.attribute().get<Ints>()))); break;
      case Sort::text: add_list(std::as_bytes(std::span(datum.attribute().get<Text>()))); break;
      case Sort::value: add_attributes(datum.as<Op>().id(), datum.value().id()); break;
      default: key_.spoil();
    }
  }

  [[gnu::noinline]] void add_list(std::span<const std::byte> bytes) {
    key_.add(bytes.size());
    add_bytes(bytes);
  }

  void add_attributes(Id op, Id value) {
    key_.add(graph_.ops[op].extra, graph_.ops[op].kind);
    add_value(value, graph_.ops[op].region);
    if (!graph_.shares_attributes(op)) {
      key_.spoil();
    }
  }

  /// Its place in `values_`, which it joins if it is new.
  Id number_of(Id value) {
    values_[value_count_] = value;
    Id number = 0;
    while (values_[number] != value) {
      ++number;
    }
    value_count_ += number == value_count_ ? 1 : 0;
    return number;
  }

  /// Fails if a zero is gone.
  bool load(const Id* program) {
    Id* next = values_ + value_count_;
    for (ops_ = program + 1; ops_ <= program + *program; ++ops_) {
      if (Value(&graph_, *ops_).op().is_erased()) {
        return false;
      }
      *next++ = *ops_;
    }
    value_count_ += *program;
    return true;
  }

  /// Fails if an op cannot be repeated.
  bool write(std::span<const Op> created, Value replacement) {
    const Id region = Value(&graph_, values_[0]).op().parent().id();
    const Id first = created.empty() ? no_id : created.front().id();
    std::size_t length = words_.size();
    words_.push_back(0);
    for (const Id after : graph_.regions[region].zeros) {
      const Value zero(&graph_, after - 1);
      if (zero && is_listed(zero.id())) {
        return false;
      }
      if (zero && zero.is_used() && zero.first_use().user().id() >= first) {
        words_.push_back(values_[value_count_++] = zero.id());
        ++words_[length];
      }
    }
    length = words_.size();
    words_.push_back(0);
    for (const Op op : created) {
      if (op.is(builtin::constant) &&
          (is_listed(op.result().id()) || (op.is_dead() && op.result() != replacement))) {
        continue;
      }
      if (op.parent().id() != region || !write_op(op)) {
        return false;
      }
      ++words_[length];
    }
    return write_value(replacement);
  }

  bool write_op(Op op) {
    const OpRecord& record = graph_.ops[op.id()];
    if (op.is(builtin::constant) && op.result().constant()->bytes().size() <= largest_constant) {
      graph_.extras[record.extra].is_shared = true;
    }
    if (op.result_count() != 1 || graph_.may_have_effects(record.kind) ||
        !graph_.shares_attributes(op.id())) {
      return false;
    }
    words_.push_back(record.kind);
    words_.push_back(record.extra);
    words_.push_back(graph_.values[record.first_result].type);
    words_.push_back(static_cast<Id>(op.operand_count()));
    for (std::size_t i = 0; i < op.operand_count(); ++i) {
      if (!write_value(op.operand(i))) {
        return false;
      }
    }
    values_[value_count_++] = record.first_result;
    return true;
  }

  bool write_value(Value value) {
    const bool is_known = is_listed(value.id());
    words_.push_back(number_of(value.id()));
    return is_known;
  }

  [[nodiscard]] bool is_listed(Id value) const {
    return std::find(values_, values_ + value_count_, value) != values_ + value_count_;
  }

  Storage& graph_;
  KeyMap starts_;  // Of each key's program.
  Table<Id> words_;
  // Of the present match.
  Key key_;
  const Id* ops_ = nullptr;
  Id values_[2 * most_values]{};
  std::size_t value_count_ = 0;
};

}  // namespace graft::detail
