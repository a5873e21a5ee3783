// The cheapest cut of a network, by augmenting paths, for a bounded amount of work.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace graft::detail::layout {

class Network {
 public:
  using Node = std::size_t;
  static constexpr Node source = 0;
  static constexpr Node sink = 1;
  static constexpr std::int64_t unbounded = INT64_MAX;

  Node add_node() {
    leaving_.emplace_back();
    return leaving_.size() - 1;
  }

  void add_edge(Node from, Node to, std::int64_t capacity) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    leaving_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  /// Which nodes lie on the source's side, as few as can. Nothing if it takes more than linear time to tell.
  std::optional<std::vector<bool>> cut() {
    constexpr std::size_t steps_per_edge = 256;
    const std::size_t most = steps_per_edge * (edges_.size() + 1);
    while (steps_ < most) {
      const std::vector<std::size_t> arrivals = search();
      if (arrivals.empty()) {
        return reached_;
      }
      for (std::size_t i = 0; i < arrivals.size() && steps_ < most; ++i) {
        augment(arrivals[i]);
      }
    }
    return std::nullopt;
  }

 private:
  /// An edge's opposite differs from it in the last bit of its index.
  struct Edge {
    Node to;
    std::int64_t spare;
  };

  /// Grows a tree of shortest paths from the source, and returns the edges from it to the sink.
  std::vector<std::size_t> search() {
    reached_.assign(leaving_.size(), false);
    reached_[source] = true;
    entering_.resize(leaving_.size());
    std::vector<Node> queue{source};
    std::vector<std::size_t> arrivals;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const std::size_t edge : leaving_[queue[next]]) {
        const auto [to, spare] = edges_[edge];
        ++steps_;
        if (spare > 0 && to == sink) {
          arrivals.push_back(edge);
        } else if (spare > 0 && !reached_[to]) {
          reached_[to] = true;
          entering_[to] = edge;
          queue.push_back(to);
        }
      }
    }
    return arrivals;
  }

  /// Sends what it can along the tree's path that ends with this edge.
  void augment(std::size_t last) {
    entering_[sink] = last;
    const auto before = [&](Node node) { return edges_[entering_[node] ^ 1U].to; };
    std::int64_t flow = unbounded;
    for (Node node = sink; node != source && flow > 0; node = before(node), ++steps_) {
      flow = std::min(flow, edges_[entering_[node]].spare);
    }
    for (Node node = sink; node != source && flow > 0; node = before(node)) {
      edges_[entering_[node]].spare -= flow;
      edges_[entering_[node] ^ 1U].spare += flow;
    }
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<std::size_t>> leaving_ = {{}, {}};
  std::vector<std::size_t> entering_;
  std::vector<bool> reached_;
  std::size_t steps_ = 0;
};

}  // namespace graft::detail::layout
