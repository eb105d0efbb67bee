// Each reader accepts or cleanly refuses its seeds, the fuzzer's findings, and seeded damage to the seeds.
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "fuzz/readers.h"

namespace firn::fuzz {
namespace {

/// FIRN_MUTATIONS asks for a longer run.
int mutation_count() {
  const char* text = std::getenv("FIRN_MUTATIONS");
  return text != nullptr ? std::stoi(text) : 40;
}

std::string damaged(std::string bytes, std::mt19937& random) {
  constexpr unsigned char kEdgeValues[] = {0, 1, 2, 0x7f, 0x80, 0xff, '9', '-'};
  if (random() % 16 == 0) return bytes.substr(0, random() % bytes.size());
  for (unsigned changes = 1 + random() % 3; changes > 0; --changes) {
    char& byte = bytes[random() % bytes.size()];
    const unsigned choices[] = {static_cast<unsigned>(random()), kEdgeValues[random() % 8], byte + 1U, byte - 1U};
    byte = static_cast<char>(choices[random() % 4]);
  }
  return bytes;
}

struct EachReader : ::testing::TestWithParam<size_t> {
  const Reader& reader = readers()[GetParam()];
  const Harness harness{reader};
};
INSTANTIATE_TEST_SUITE_P(Fuzz, EachReader, ::testing::Range(size_t{0}, readers().size()),
                         [](const auto& test) { return readers()[test.param].name; });

// A harness that refused everything at the door would make fuzzing pointless.
TEST_P(EachReader, AcceptsASeed) {
  const std::vector<Path> seeds = reader.seeds();
  EXPECT_TRUE(
      std::any_of(seeds.begin(), seeds.end(), [&](const Path& seed) { return harness.accepts(read_file(seed)); }));
}

TEST_P(EachReader, SurvivesPastFindings) {
  std::error_code none_so_far;
  for (const auto& finding : std::filesystem::directory_iterator("fuzz/findings/" + reader.name, none_so_far)) {
    EXPECT_NO_THROW(static_cast<void>(harness.accepts(read_file(finding.path())))) << finding.path();
  }
}

TEST_P(EachReader, SurvivesDamagedSeeds) {
  const std::vector<Path> seeds = reader.seeds();
  for (int turn = 0; turn < mutation_count(); ++turn) {
    std::mt19937 random(turn);
    const Path& seed = seeds.at(turn % seeds.size());
    EXPECT_NO_THROW(static_cast<void>(harness.accepts(damaged(read_file(seed), random)))) << seed << ", turn " << turn;
  }
}

}  // namespace
}  // namespace firn::fuzz
