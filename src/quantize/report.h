// Fills in a Report.
#pragma once

#include "quantize/search/examiner.h"

namespace firn::quantize {

/// The model that was built, and a trial of the same precisions.
struct Findings {
  const Calibration& calibration;
  const Precisions& precisions;
  const Lowered& lowered;
  const Examiner& examiner;
  const Trial& trial;
};

Report make_report(const Findings& findings, int64_t samples);

}  // namespace firn::quantize
