#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/error.h"

namespace corepin {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// The message of the Error that `work` throws.
template <class Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all(times > 0 ? text : "");
  while (all.size() < text.size() * times) {
    all.append(all, 0, text.size() * times - all.size());
  }
  return all;
}

struct BadInput {
  std::string text;
  std::string message;
};

}  // namespace corepin
