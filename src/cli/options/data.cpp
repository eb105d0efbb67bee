#include "cli/options/options.h"
#include "cli/options/values.h"

namespace firn::cli {
namespace {

Option number_list(std::string names, std::string help, std::vector<float>& target) {
  return {std::move(names), "X[,Y,Z]", std::move(help),
          [&target](const std::string& text) { target = parse_numbers(text); }};
}

}  // namespace

Options data_options(Request& request) {
  data::DataOptions& data = request.data;
  return grouped("Data options",
                 {stored("--labels", "FILE", "The class of each --validate sample, for top-1 accuracy", request.labels),
                  number_list("--mean", "Subtract this from all data; one number, or one for each channel", data.mean),
                  number_list("--std", "Then divide by this (images become 0 to 1 without either)", data.deviation)});
}

}  // namespace firn::cli
