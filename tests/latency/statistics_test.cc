#include <gmock/gmock.h>

#include <random>

#include "engine/base/error.h"
#include "tools/latency/results.h"
#include "tools/latency/units.h"

namespace corepin::latency {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Histogram, PercentilesAreNeverLowAndUnderOnePercentHigh) {
  std::mt19937_64 random(1);
  std::vector<Nanoseconds> values;
  Histogram histogram;
  for (unsigned i = 0; i < 100'003; ++i) {
    values.push_back(random() % bit(random() % 36));
    histogram.record(values.back());
  }
  std::sort(values.begin(), values.end());
  // Nearest ranks: 100,003 times each fraction, rounded up.
  const std::array ranks = {50'002, 90'003, 99'003, 99'903, 99'993, 100'002, 100'003};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    const Nanoseconds exact = values[ranks[i] - 1];
    EXPECT_GE(histogram.at(kPercentiles[i]), exact);
    EXPECT_LE(histogram.at(kPercentiles[i]), exact + exact / 128);
  }
  EXPECT_EQ(histogram.max(), values.back());
  EXPECT_EQ(histogram.min(), values.front());
}

TEST(Histogram, EveryValueLiesInsideItsBucket) {
  for (unsigned power = 1; power < 63; ++power) {
    for (const Nanoseconds value : {bit(power) - 1, bit(power), bit(power) + bit(power) / 3}) {
      Histogram histogram;
      histogram.record(0);
      histogram.record(value);
      histogram.record(bit(63));
      const Histogram::Bucket bucket = histogram.buckets().at(1);
      EXPECT_LE(bucket.low, value);
      EXPECT_GE(bucket.high, value);
    }
  }
}

TEST(Histogram, OneOutlierMovesOnlyTheMaximum) {
  Histogram quiet;
  for (unsigned i = 0; i < 99'999; ++i) {
    quiet.record(100);
  }
  EXPECT_FALSE(quiet.resolves(kPercentiles[5]));
  Histogram outlier;
  outlier.record(3600 * kSecond);
  quiet.merge(outlier);
  EXPECT_TRUE(quiet.resolves(kPercentiles[5]));
  EXPECT_EQ(quiet.at(kPercentiles[5]), 100);
  EXPECT_EQ(quiet.at(kPercentiles[6]), 3600 * kSecond);
  EXPECT_EQ(quiet.min(), 100);
  EXPECT_EQ(quiet.mean(), 36'000'099);
}

TEST(Histogram, EmptyIsAllZeros) {
  const Histogram empty;
  EXPECT_EQ(empty.min() + empty.mean() + empty.at(kPercentiles[0]), 0);
  EXPECT_FALSE(empty.resolves(kPercentiles.back()));
  EXPECT_TRUE(empty.buckets().empty());
}

TEST(Results, AnInterruptionIsAMicrosecondOrMore) {
  Trial trial{.test = latency::Test::kBusy};
  for (const Nanoseconds gap : {20, 999, 1'000, 70'000}) {
    trial.samples.latency.record(gap);
  }
  EXPECT_EQ(events_in(trial), 2);
}

TEST(Results, ThresholdsJudgeProfilesButNotTheBaseline) {
  Trial trial{.test = latency::Test::kTimer};
  for (unsigned i = 0; i < 999; ++i) {
    trial.samples.latency.record(200);
  }
  trial.samples.latency.record(9'000);
  const auto breaches = [&](std::string_view threshold) {
    return breaches_in({.thresholds = {parse_threshold(threshold)},
                        .scenarios = {{{.pool = Pool::kExclusive}, {trial}}, {{}, {trial}}}})
        .size();
  };
  EXPECT_EQ(breaches("9"), 0);
  EXPECT_EQ(breaches("8999ns"), 1);
  EXPECT_EQ(breaches("busy:1ns"), 0);
  EXPECT_EQ(breaches("timer: p99.9 = 0.2 µs"), 0);
  EXPECT_EQ(breaches("p99.9=199ns"), 1);
  // Too few samples for this percentile, so the maximum stands in.
  EXPECT_EQ(breaches("p99.999=1us"), 1);
  trial.samples = {};
  EXPECT_EQ(breaches("1s"), 1);
}

TEST(Results, ABadThresholdNamesItsCause) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{{"tick:1us", "not a test"},
                                                                      {"p95=1us", "'p95'"},
                                                                      {"-1us", "not a time"},
                                                                      {"nan", "not a time"},
                                                                      {"1,5us", "not a time"},
                                                                      {"", "not a time"},
                                                                      {"1e30h", "30 days"}}) {
    EXPECT_THAT([bad = text] { parse_threshold(bad); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST(Units, TimesKeepThreeDigits) {
  EXPECT_EQ(format_time(0), "0 ns");
  EXPECT_EQ(format_time(999), "999 ns");
  EXPECT_EQ(format_time(1'000), "1.00 µs");
  EXPECT_EQ(format_time(9'999), "10.0 µs");
  EXPECT_EQ(format_time(123'456), "123 µs");
  EXPECT_EQ(format_time(999'999), "1.00 ms");
  EXPECT_EQ(format_time(3600 * kSecond), "3600 s");
  EXPECT_EQ(format_setting(parse_time("1.5", kSecond)), "1.5 s");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
}

}  // namespace
}  // namespace corepin::latency
