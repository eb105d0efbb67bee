// Which columns of a table are the model's features.
#pragma once

#include "data/csv/table.h"
#include "data/samples.h"

namespace firn::data {

struct Columns {
  std::vector<size_t> features;
  std::optional<size_t> labels;  // that of DataOptions::label_column
  size_t least_cells = 0;        // a shorter row has lost a number, so its others may have moved
};

/// Whether a column of this name usually holds labels, times or row numbers.
bool names_no_feature(std::string_view name);

/// Those of --columns, or else all that are not plainly something else. Throws unless their count is in `widths`.
Columns choose_columns(const Table& table, const std::vector<int64_t>& widths, const DataOptions& options,
                       Diagnostics& diagnostics);

}  // namespace firn::data
