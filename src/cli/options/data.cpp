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
  return grouped(
      "Data options",
      {stored("--labels", "FILE|COLUMN", "The class of each --validate sample (default: its folder)", request.labels),
       name_list("--classes", "The labels in the order of the model's scores (default: sorted)", request.classes),
       name_list("--columns", "A CSV file's features: names, numbers from 1, or ranges", data.columns),
       number_list("--mean", "Subtract this from all data; one number, or one for each channel", data.mean),
       number_list("--std", "Then divide by this; a pixel starts as 0 to 255", data.deviation)});
}

}  // namespace firn::cli
