#include "tools/latency/histogram.h"

#include <numeric>

namespace corepin::latency {

Nanoseconds Histogram::lowest_in(unsigned index) {
  const unsigned shift = std::max(index >> kPrecisionBits, 1U) - 1;
  return Nanoseconds{index - (shift << kPrecisionBits)} << shift;
}

Nanoseconds Histogram::highest_in(unsigned index) const {
  return index + 1 == kBuckets ? max_ : std::min(lowest_in(index + 1) - 1, max_);
}

void Histogram::merge(const Histogram& other) {
  for (unsigned index = 0; index < kBuckets; ++index) {
    counts_[index] += other.counts_[index];
  }
  samples_ += other.samples_;
  total_ += other.total_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

Nanoseconds Histogram::mean() const {
  return samples_ == 0 ? 0 : static_cast<Nanoseconds>(total_ / samples_);
}

Nanoseconds Histogram::at(const Percentile& percentile) const {
  const std::uint64_t rank = samples_ - (percentile.one_in == 0 ? 0 : samples_ / percentile.one_in);
  unsigned index = 0;
  for (std::uint64_t seen = counts_[0]; seen < rank;) {
    seen += counts_[++index];
  }
  return highest_in(index);
}

std::uint64_t Histogram::samples_from(Nanoseconds value) const {
  return std::accumulate(counts_.begin() + index_of(value), counts_.end(), std::uint64_t{0});
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> buckets;
  for (unsigned index = 0; index < kBuckets; ++index) {
    if (counts_[index] != 0) {
      buckets.push_back({std::max(lowest_in(index), min_), highest_in(index), counts_[index]});
    }
  }
  return buckets;
}

}  // namespace corepin::latency
