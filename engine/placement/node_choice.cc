#include "engine/placement/node_choice.h"

#include <limits>
#include <numeric>

#include "engine/placement/ranking.h"

namespace corepin {

NodeDemand::NodeDemand(const Topology& topology, const SlotSet& usable, unsigned cpus,
                       NodeMask must_have)
    : count(cpus), required(must_have) {
  for (unsigned node = 0; node < topology.node_count(); ++node) {
    free[node] = static_cast<std::uint16_t>(topology.nodes()[node].count_in(usable));
  }
}

// The sets of nodes that can hold one demand.
class NodeSearch {
 public:
  NodeSearch(const NodeChooser& chooser, const NodeDemand& demand)
      : chooser_(chooser),
        demand_(demand),
        optional_(bits_below(chooser.node_count_) & ~demand.required),
        budget_(chooser.node_count_ <= kExactUpTo ? std::numeric_limits<int>::max() : kBudget) {
    order_largest_first(demand.free.data(), chooser.node_count_, fullest_first_);
  }

  // The fullest of `allowed`, as few as will do; none if all of them will not.
  NodeMask narrowest(NodeMask allowed) const {
    NodeMask nodes = demand_.required;
    unsigned cpus = held_by(nodes);
    for (unsigned rank = 0; cpus < demand_.count && rank < chooser_.node_count_; ++rank) {
      const NodeMask node = bit(fullest_first_[rank]) & allowed & optional_;
      nodes |= node;
      cpus += held_by(node);
    }
    return cpus >= demand_.count ? nodes : 0;
  }

  // The smallest mask as wide as `fullest`: from the top down, each node gives way to the fullest
  // lower one that is not in yet, if the rest can spare the difference.
  NodeMask smallest_mask(NodeMask fullest) const {
    NodeMask nodes = fullest;
    unsigned slack = held_by(nodes) - demand_.count;
    unsigned rank = 0;
    for (NodeMask open = nodes & optional_; open != 0;) {
      const unsigned top = highest_bit(open);
      open &= ~bit(top);
      while (rank < chooser_.node_count_ &&
             (fullest_first_[rank] >= top || (nodes & bit(fullest_first_[rank])) != 0)) {
        ++rank;
      }
      if (rank == chooser_.node_count_) {
        break;
      }
      const unsigned lower = fullest_first_[rank];
      const unsigned loss = demand_.free[top] - demand_.free[lower];
      if (loss <= slack) {
        slack -= loss;
        nodes ^= bit(top) | bit(lower);
        open |= bit(lower);
      }
    }
    return nodes;
  }

  // The best set of `width` nodes, on exactly `sockets` sockets unless that is 0. `known` is such
  // a set or 0; it prunes, and stands if the budget runs out.
  NodeMask search(const Topology& topology, unsigned width, unsigned sockets, NodeMask known) {
    topology_ = &topology;
    sockets_ = sockets;
    best_ = known;
    limit_ = known != 0 ? spread(known) : std::numeric_limits<Spread>::max();
    if (chooser_.closest_ && chooser_.node_count_ > kExactUpTo && sockets == 0) {
      seed_with_neighbourhoods(width);
    }
    descend(demand_.required, optional_, width - count_bits(demand_.required),
            spread(demand_.required));
    return best_;
  }

  // The nodes of the `sockets` sockets that hold most, with those of required nodes first.
  NodeMask fullest_sockets(unsigned sockets, Word chosen) const {
    while (count_bits(chosen) < sockets) {
      Word best = chosen;
      for (const unsigned socket : SetBits(chooser_.sockets_of(optional_) & ~chosen)) {
        const Word next = chosen | bit(socket);
        best = best == chosen || held_by(nodes_on(next)) > held_by(nodes_on(best)) ? next : best;
      }
      if (best == chosen) {
        break;
      }
      chosen = best;
    }
    return nodes_on(chosen);
  }

  unsigned held_by(NodeMask nodes) const {
    unsigned cpus = 0;
    for (const unsigned node : SetBits(nodes)) {
      cpus += demand_.free[node];
    }
    return cpus;
  }

  unsigned most_held_by(NodeMask candidates, unsigned picks) const {
    unsigned cpus = 0;
    for (unsigned rank = 0; picks > 0 && rank < chooser_.node_count_; ++rank) {
      if ((candidates & bit(fullest_first_[rank])) != 0) {
        cpus += demand_.free[fullest_first_[rank]];
        --picks;
      }
    }
    return cpus;
  }

  bool can_complete(NodeMask nodes, NodeMask candidates, unsigned picks) const {
    return count_bits(candidates) >= picks &&
           held_by(nodes) + most_held_by(candidates, picks) >= demand_.count;
  }

  // Each way to add `picks` of `candidates`, lowest nodes first. False once `receive` is.
  bool list(NodeMask nodes, NodeMask candidates, unsigned picks,
            FunctionRef<bool(NodeMask)> receive) const {
    if (picks == 0) {
      return held_by(nodes) < demand_.count || receive(nodes);
    }
    while (can_complete(nodes, candidates, picks)) {
      const NodeMask node = bit(lowest_bit(candidates));
      candidates &= ~node;
      if (!list(nodes | node, candidates, picks - 1, receive)) {
        return false;
      }
    }
    return true;
  }

  NodeMask optional() const { return optional_; }

 private:
  static constexpr unsigned kExactUpTo = 16;
  static constexpr int kBudget = 1 << 9;

  // The sum of the distances between every two nodes of a set; 0 when distance does not count.
  using Spread = std::int64_t;

  NodeMask nodes_on(Word sockets) const {
    NodeMask nodes = 0;
    for (unsigned node = 0; node < chooser_.node_count_; ++node) {
      nodes |= (chooser_.sockets_[node] & ~sockets) == 0 ? bit(node) : 0;
    }
    return nodes;
  }

  Spread between(unsigned from, unsigned to) const {
    return Spread{topology_->distance(from, to)} + topology_->distance(to, from);
  }

  Spread added_spread(NodeMask nodes, unsigned node) const {
    if (!chooser_.closest_) {
      return 0;
    }
    Spread sum = topology_->distance(node, node);
    for (const unsigned other : SetBits(nodes)) {
      sum += between(node, other);
    }
    return sum;
  }

  Spread spread(NodeMask nodes) const {
    Spread sum = 0;
    for (const unsigned node : SetBits(nodes)) {
      sum += added_spread(nodes & bits_below(node), node);
    }
    return sum;
  }

  // No `picks` of `candidates` add less than this.
  Spread least_added(NodeMask nodes, NodeMask candidates, unsigned picks) const {
    if (!chooser_.closest_ || picks == 0) {
      return 0;
    }
    Spread least = std::numeric_limits<Spread>::max();
    for (const unsigned node : SetBits(candidates)) {
      least = std::min(least, added_spread(nodes, node));
    }
    return least * picks + Spread{topology_->least_distance()} * picks * (picks - 1);
  }

  // Grows a set from each node by always adding the nearest one that keeps it feasible.
  void seed_with_neighbourhoods(unsigned width) {
    for (const unsigned start : SetBits(optional_)) {
      NodeMask nodes = demand_.required;
      Spread cost[kMaxNodes];
      for (const unsigned node : SetBits(optional_)) {
        cost[node] = added_spread(nodes, node);
      }
      NodeMask open = optional_;
      for (unsigned next = start; count_bits(nodes) < width;) {
        open &= ~bit(next);
        if (can_complete(nodes | bit(next), open, width - count_bits(nodes) - 1)) {
          nodes |= bit(next);
          for (const unsigned node : SetBits(open)) {
            cost[node] += between(node, next);
          }
        } else if (next == start) {
          break;
        }
        next = open != 0 ? lowest_bit(open) : next;
        for (const unsigned node : SetBits(open)) {
          next = cost[node] < cost[next] ? node : next;
        }
      }
      if (count_bits(nodes) == width && spread(nodes) < limit_) {
        best_ = nodes;
        limit_ = spread(nodes);
      }
    }
  }

  // Settles the highest candidate, leaving it out first, so that masks come up in ascending order.
  void descend(NodeMask nodes, NodeMask candidates, unsigned picks, Spread so_far) {
    if (sockets_ != 0) {
      const Word used = chooser_.sockets_of(nodes);
      if (count_bits(used) > sockets_ || (picks == 0 && count_bits(used) != sockets_)) {
        return;
      }
      candidates &= count_bits(used) == sockets_ ? nodes_on(used) : ~NodeMask{0};
    }
    if (--budget_ < 0 || !can_complete(nodes, candidates, picks) ||
        so_far + least_added(nodes, candidates, picks) > limit_) {
      return;
    }
    if (picks == 0) {
      best_ = nodes;
      limit_ = so_far - 1;
      return;
    }
    const unsigned top = highest_bit(candidates);
    descend(nodes, candidates & ~bit(top), picks, so_far);
    descend(nodes | bit(top), candidates & ~bit(top), picks - 1, so_far + added_spread(nodes, top));
  }

  const NodeChooser& chooser_;
  const NodeDemand& demand_;
  const Topology* topology_ = nullptr;
  NodeMask optional_;
  int budget_;
  unsigned sockets_ = 0;
  NodeMask best_ = 0;
  Spread limit_ = 0;  // the widest spread still worth finding
  std::uint8_t fullest_first_[kMaxNodes];
};

NodeChooser::NodeChooser(const Topology& topology, const SlotSet& counted, bool by_socket,
                         bool closest)
    : node_count_(topology.node_count()), closest_(closest) {
  const NodeDemand sizes(topology, counted, 0, 0);
  const NodeSearch search(*this, sizes);
  for (unsigned width = 1; width <= node_count_; ++width) {
    widest_[width - 1] = static_cast<std::uint16_t>(search.most_held_by(~NodeMask{0}, width));
  }
  if (by_socket) {
    nodes_a_socket_ = node_count_ / static_cast<unsigned>(topology.sockets().size());
    for (unsigned socket = 0; socket < topology.sockets().size(); ++socket) {
      for (const unsigned node : SetBits(topology.sockets()[socket].nodes)) {
        sockets_[node] |= bit(socket);
      }
    }
  }
}

unsigned NodeChooser::least_width(unsigned count) const {
  unsigned width = 1;
  while (width < node_count_ && widest_[width - 1] < count) {
    ++width;
  }
  return width;
}

unsigned NodeChooser::least_sockets(unsigned count) const {
  return divide_up(least_width(count), nodes_a_socket_);
}

Word NodeChooser::sockets_of(NodeMask nodes) const {
  Word sockets = 0;
  for (const unsigned node : SetBits(nodes)) {
    sockets |= sockets_[node];
  }
  return sockets;
}

bool NodeChooser::is_preferred(NodeMask nodes, unsigned count) const {
  return count_bits(nodes) == least_width(count) ||
         (nodes_a_socket_ != 0 && count_bits(sockets_of(nodes)) == least_sockets(count));
}

Hint NodeChooser::choose(const Topology& topology, const NodeDemand& demand) const {
  if (demand.required == 0 && !closest_) {
    for (unsigned node = 0; node < node_count_; ++node) {
      if (demand.free[node] >= demand.count) {
        return {bit(node), true};
      }
    }
  }
  NodeSearch search(*this, demand);
  const NodeMask fullest = search.narrowest(~NodeMask{0});
  if (fullest == 0) {
    return {};
  }
  const unsigned narrowest = count_bits(fullest);
  const bool preferred = narrowest == least_width(demand.count);
  if (!preferred && nodes_a_socket_ != 0) {
    // A wider set is preferred too if it stays on as few sockets as the narrowest could.
    const unsigned sockets = least_sockets(demand.count);
    const NodeMask known =
        search.narrowest(search.fullest_sockets(sockets, sockets_of(demand.required)));
    const bool usable = count_bits(sockets_of(known)) == sockets;
    const unsigned widest = usable ? count_bits(known) : known != 0 ? node_count_ : 0;
    for (unsigned width = narrowest; width <= widest; ++width) {
      const NodeMask fallback = usable && width == widest ? known : 0;
      if (const NodeMask nodes = search.search(topology, width, sockets, fallback)) {
        return {nodes, true};
      }
    }
  }
  const NodeMask smallest = search.smallest_mask(fullest);
  return {closest_ ? search.search(topology, narrowest, 0, smallest) : smallest, preferred};
}

void NodeChooser::list(const NodeDemand& demand, FunctionRef<bool(const Hint&)> receive) const {
  const NodeSearch search(*this, demand);
  const unsigned required = count_bits(demand.required);
  const auto label = [&](NodeMask nodes) {
    return receive({nodes, is_preferred(nodes, demand.count)});
  };
  unsigned width = std::max(required, 1U);
  while (width <= node_count_ &&
         search.list(demand.required, search.optional(), width - required, label)) {
    ++width;
  }
}

unsigned NodeChooser::preferred_reach(const NodeDemand& demand) const {
  const NodeSearch search(*this, demand);
  const unsigned narrow = search.most_held_by(~NodeMask{0}, least_width(demand.count));
  if (nodes_a_socket_ == 0) {
    return narrow;
  }
  // A node that spans sockets counts for each, so this errs only upwards.
  std::array<unsigned, kMaxNodes> by_socket{};
  for (unsigned node = 0; node < node_count_; ++node) {
    for (const unsigned socket : SetBits(sockets_[node])) {
      by_socket[socket] += demand.free[node];
    }
  }
  std::ranges::sort(by_socket, std::greater());
  return std::max(narrow, std::accumulate(by_socket.begin(),
                                          by_socket.begin() + least_sockets(demand.count), 0U));
}

SlotSet NodeChooser::slots_for(const Topology& topology, NodeMask nodes) const {
  SlotSet slots = topology.slots_of(nodes);
  for (const unsigned socket : SetBits(sockets_of(nodes))) {
    topology.sockets()[socket].add_to(slots);
  }
  return slots;
}

}  // namespace corepin
