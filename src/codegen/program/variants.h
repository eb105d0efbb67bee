// A file with tuned kernels also holds the model in plain C, for the compilers and flags that the assembly cannot
// serve. The preprocessor chooses.
#pragma once

#include <set>
#include <string>

#include "codegen/generate.h"

namespace firn::codegen {

/// Defines FIRN_TUNED if the tuned kernels can be used. If not, it says why; it stops a build for another processor.
/// `needs` are the kernels' conditions beyond their families'.
std::string write_variant_choice(const Options& options, const std::set<std::string>& needs, bool plain_needs_more_ram);

/// For the header, where the plain C needs a larger arena.
std::string write_plain_arena(const Options& options, int64_t arena_bytes);

}  // namespace firn::codegen
