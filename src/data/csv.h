// Tables of numbers, as people and spreadsheets write them.
#pragma once

#include "data/array.h"
#include "support/diagnostics.h"

namespace firn::data {

/// The numbers of a CSV file as samples of shape `sample`, along a first axis. A row holds a whole sample, or one
/// run of its last axis. Titles, a header and blank rows are skipped.
Array open_csv(const Path& path, const Shape& sample, Diagnostics& diagnostics);

}  // namespace firn::data
