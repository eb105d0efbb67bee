#pragma once

#include <vector>

#include "plan/stage_layout.h"

namespace firn::plan {

/// Gives the buffers and workspaces of these stages their places. The stages in `moving`, which ascend, write the
/// output that overlaps their input somewhere else first.
Plan place_stages(const Problem& problem, const Lifetimes& lifetimes, const std::vector<StageLayout>& layouts,
                  const std::vector<size_t>& moving = {});

}  // namespace firn::plan
