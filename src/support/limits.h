// Bounds on what a file may ask of firn. All are far above any model that fits a microcontroller.
#pragma once

#include <cstdint>

namespace firn::limits {

inline constexpr int64_t kFileBytes = int64_t{1} << 29;    // one file, or what an archive unpacks to
inline constexpr int64_t kTensorBytes = int64_t{1} << 28;  // one tensor
inline constexpr int64_t kFoldedBytes = int64_t{1} << 29;  // all constants computed while building one graph
inline constexpr int64_t kFoldedMacs = int64_t{1} << 31;   // the arithmetic spent on those
inline constexpr int64_t kRank = 8;                        // axes of a tensor
inline constexpr int64_t kNodes = 200'000;                 // in one graph, after inlining and unrolling
inline constexpr int64_t kNesting = 32;                    // of subgraphs, calls and nested models
inline constexpr int64_t kLoopSteps = 100'000;             // of one loop

}  // namespace firn::limits
