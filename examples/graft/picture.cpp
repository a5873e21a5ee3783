// Draws a graph's entry as SVG, from top to bottom. It needs no Graphviz, so a notebook can show it anywhere.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <vector>

#include "command.hpp"
#include "markup.hpp"

namespace command {
namespace {

/// A port or an op, or a place where a value passes a row on its way further down.
struct Box {
  std::string title{};  // Empty for such a place.
  std::string detail{};
  std::string hint{};
  const char* fill = "#fff";
  std::vector<std::size_t> above{};
  std::size_t row = 0;
  double x = 0;  // Of the middle.

  [[nodiscard]] double width() const {
    return title.empty() ? 0 : 16 + (7.3 * static_cast<double>(std::max(title.size(), detail.size())));
  }
};

/// The end of a name says more than its scopes.
std::string shortened(std::string_view name) {
  constexpr std::size_t longest = 36;
  std::string whole = graft::detail::escaped(name);
  if (whole.size() <= longest) {
    return whole;
  }
  std::size_t start = whole.size() - longest + 3;
  while ((static_cast<unsigned char>(whole[start]) & 0xC0U) == 0x80) {
    ++start;  // To the start of a character.
  }
  return "..." + whole.substr(start);
}

std::string brief(const graft::Type& type) {
  if (!type.is_tensor() || !type.is_ranked()) {
    return shortened(to_string(type));
  }
  std::string out;
  for (const std::int64_t size : type.shape()) {
    out += size == graft::dynamic ? "?x" : graft::str(size, 'x');
  }
  return graft::str(out, type.dtype(), type.is_quantized() ? " quantised" : "");
}

class Picture {
 public:
  explicit Picture(graft::Region entry) {
    const std::vector<std::string> inputs = graft::input_names(entry);
    const graft::Values arguments = entry.arguments();
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      add(arguments[k].op(), port(inputs[k], arguments[k]));
    }
    for (const graft::Op op : entry.ops()) {
      add(op, box_of(op));
    }
    const std::vector<std::string> outputs = graft::output_names(entry);
    const graft::Values results = entry.results();
    for (std::size_t k = 0; k < results.size() && left_out_ == 0; ++k) {
      place(port(outputs[k], results[k]), {results[k]});
    }
    arrange();
  }

  [[nodiscard]] std::string svg() const {
    std::string lines;
    std::string shapes;
    for (const Box& box : boxes_) {
      for (const std::size_t source : box.above) {
        lines += line(boxes_[source], box);
      }
      shapes += box.title.empty() ? "" : shape(box);
    }
    const double height = top_of(rows_.size());
    if (left_out_ != 0) {
      shapes += markup::element(
          graft::str("text fill='#888' x='", whole(width_ / 2), "' y='", whole(height - 4), '\''),
          graft::str("and ", left_out_, " more; a .dot file has all"));
    }
    return markup::element(
               graft::str(
                   "svg xmlns='http://www.w3.org/2000/svg' role='img' font-family='monospace' font-size='12' "
                   "text-anchor='middle' width='",
                   whole(width_), "' height='", whole(height), "' viewBox='0 0 ", whole(width_), ' ',
                   whole(height), '\''),
               graft::str("\n<path fill='none' stroke='#888' d='", lines, "'/>\n", shapes)) +
           '\n';
  }

 private:
  static constexpr std::size_t most_shown = 400;
  static constexpr double box_height = 36;
  static constexpr double gap = 18;

  static std::int64_t whole(double number) { return std::llround(number); }
  static double top_of(std::size_t row) {
    return (gap / 2) + (static_cast<double>(row) * (box_height + gap));
  }

  static Box port(const std::string& name, graft::Value value) {
    return {shortened(name), brief(value.type()), graft::str(name, ": ", value.type()), "#e6e6e6"};
  }

  static Box box_of(graft::Op op) {
    return {shortened(op.name()), op.result_count() == 0 ? "" : brief(op.result().type()),
            graft::str(op.place(), op.made_by().empty() ? "" : ", made by ", op.made_by()),
            op.spec().dialect() == "tosa" ? "#dbeafe" : "#ffedd5"};
  }

  /// Constants are not drawn, nor what follows from them alone: they would outnumber the rest.
  void add(graft::Op op, Box box) {
    graft::Values sources;
    graft::detail::for_each_dependency(op, [&](graft::Value value) { sources.push_back(value); });
    const auto is_constant = [&](graft::Value value) { return constants_.contains(value.op().id()); };
    if (op.is_pure() && std::ranges::all_of(sources, is_constant)) {
      constants_.insert(op.id());
      return;
    }
    if (trails_.size() == most_shown) {
      ++left_out_;
      return;
    }
    const std::size_t index = place(std::move(box), sources);
    trails_[op.id()] = {index};
  }

  /// Below all its sources.
  std::size_t place(Box box, const graft::Values& sources) {
    std::vector<std::vector<std::size_t>*> trails;
    for (const graft::Value source : sources) {
      if (const auto found = trails_.find(source.op().id());
          found != trails_.end() && std::ranges::count(trails, &found->second) == 0) {
        trails.push_back(&found->second);
        box.row = std::max(box.row, boxes_[found->second.front()].row + 1);
      }
    }
    for (std::vector<std::size_t>* trail : trails) {
      const std::size_t first_row = boxes_[trail->front()].row;
      while (first_row + trail->size() < box.row) {
        trail->push_back(append({.above = {trail->back()}, .row = first_row + trail->size()}));
      }
      box.above.push_back((*trail)[box.row - 1 - first_row]);
    }
    return append(std::move(box));
  }

  std::size_t append(Box box) {
    rows_.resize(std::max(rows_.size(), box.row + 1));
    rows_[box.row].push_back(boxes_.size());
    boxes_.push_back(std::move(box));
    return boxes_.size() - 1;
  }

  /// Each row is centred, with its boxes in the order of what feeds them.
  void arrange() {
    for (std::vector<std::size_t>& row : rows_) {
      double total = gap;
      for (const std::size_t index : row) {
        Box& box = boxes_[index];
        for (const std::size_t source : box.above) {
          box.x += boxes_[source].x / static_cast<double>(box.above.size());
        }
        total += box.width() + gap;
      }
      std::ranges::stable_sort(row, {}, [&](std::size_t index) { return boxes_[index].x; });
      double left = gap - (total / 2);
      for (const std::size_t index : row) {
        boxes_[index].x = left + (boxes_[index].width() / 2);
        left += boxes_[index].width() + gap;
      }
      width_ = std::max(width_, total);
    }
  }

  [[nodiscard]] std::int64_t across(double x) const { return whole(x + (width_ / 2)); }

  [[nodiscard]] std::string line(const Box& from, const Box& to) const {
    const std::int64_t middle = whole(top_of(to.row) - (gap / 2));
    return graft::str('M', across(from.x), ' ', whole(top_of(to.row) - gap), 'C', across(from.x), ' ', middle,
                      ' ', across(to.x), ' ', middle, ' ', across(to.x), ' ', whole(top_of(to.row)),
                      to.title.empty() ? graft::str('v', box_height) : "");
  }

  [[nodiscard]] std::string shape(const Box& box) const {
    const auto label = [&](const std::string& words, double down, const char* style) {
      return markup::element(
          graft::str("text x='", across(box.x), "' y='", whole(top_of(box.row) + down), "' ", style),
          markup::text(words));
    };
    const std::string frame = graft::str("<rect rx='5' stroke='#888' fill='", box.fill, "' x='",
                                         across(box.x - (box.width() / 2)), "' y='", whole(top_of(box.row)),
                                         "' width='", whole(box.width()), "' height='", box_height, "'/>");
    return markup::element("g", markup::element("title", markup::text(box.hint)) + frame +
                                    label(box.title, 15, "fill='#000' font-weight='bold'") +
                                    label(box.detail, 29, "fill='#444'")) +
           '\n';
  }

  std::vector<Box> boxes_;
  std::vector<std::vector<std::size_t>> rows_;
  std::map<graft::detail::Id, std::vector<std::size_t>>
      trails_;  // For each op, its box and the places below that.
  std::set<graft::detail::Id> constants_;
  std::size_t left_out_ = 0;
  double width_ = 280;
};

}  // namespace

std::string to_svg(const graft::Graph& graph) { return Picture(graph.main()).svg(); }

}  // namespace command
