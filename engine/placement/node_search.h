// The search through the sets of nodes that can hold one demand. Private to node_choice.cc.
#pragma once

#include <limits>

#include "engine/placement/node_choice.h"
#include "engine/placement/ranking.h"

namespace corepin {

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

}  // namespace corepin
