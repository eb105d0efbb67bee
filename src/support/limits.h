// Bounds on what a file may ask of firn. All are far above any model that fits a microcontroller.
#pragma once

#include <cstdint>

namespace firn::limits {

inline constexpr int64_t kFileBytes = int64_t{1} << 29;    // one file, or what an archive unpacks to
inline constexpr int64_t kTextBytes = int64_t{1} << 26;    // a graph or configuration in text, which parses slowly
inline constexpr int64_t kTensorBytes = int64_t{1} << 28;  // one tensor
inline constexpr int64_t kFoldedBytes = int64_t{1} << 29;  // all constants computed while building one graph
inline constexpr int64_t kFoldedMacs = int64_t{1} << 31;   // the arithmetic spent on those
inline constexpr int64_t kRank = 8;                        // axes of a tensor
inline constexpr int64_t kNodes = 200'000;                 // in one graph, after inlining and unrolling
inline constexpr int64_t kNesting = 32;                    // of subgraphs, calls and nested models
inline constexpr int64_t kLoopSteps = 100'000;             // of one loop
inline constexpr int64_t kOperations = int64_t{1} << 36;   // in one invocation; see ops/work.h
inline constexpr int64_t kErrors = 1000;                   // after which a reader stops looking for more
inline constexpr int64_t kArenaBytes = int64_t{1} << 30;   // so that offsets fit the generated C's 32-bit integers

// The defaults of support/ceilings.h. With the program's code and the C libraries' memory, firn stays under 2 GB.
inline constexpr int64_t kMemoryBytes = int64_t{3} << 29;
inline constexpr double kReadingSeconds = 10;

}  // namespace firn::limits
