#include "pipeline/advice.h"

#include <map>

namespace firn::pipeline {

std::string_view usual_advice(std::string_view code) {
  constexpr std::string_view kCheckShapes =
      "check the inputs' shapes (--shape); if they are right, export the model again";
  constexpr std::string_view kExportAgain =
      "check that the model runs in its own framework, and export it again; or leave this node out with --outputs";
  static const std::map<std::string_view, std::string_view> kAdvice = {
      {"bad-attribute", kExportAgain},
      {"bad-axis", kCheckShapes},
      {"bad-data", "write the data again"},
      {"bad-definition", "correct the definition; `firn op new` writes a valid one to compare with"},
      {"bad-graph", kExportAgain},
      {"bad-index", kCheckShapes},
      {"bad-kernel", "correct the operator's C file"},
      {"bad-loop", kExportAgain},
      {"bad-model", "load the model in Keras and save it again"},
      {"bad-node", kExportAgain},
      {"bad-option", "correct the option; `firn COMMAND --help` describes it"},
      {"bad-quantization", kExportAgain},
      {"bad-shape", kCheckShapes},
      {"bad-state", kExportAgain},
      {"bad-tensor", kExportAgain},
      {"bad-type", kExportAgain},
      {"cannot-read", "check the path and its permissions"},
      {"cannot-run", "check that the program is installed, and that the machine has memory to spare"},
      {"cannot-write", "check the permissions and the free space"},
      {"limit", "make the file smaller or simpler"},
      {"unsupported", "change the model, or leave this part out with --inputs or --outputs"},
  };
  const auto found = kAdvice.find(code);
  return found != kAdvice.end() ? found->second : "";
}

}  // namespace firn::pipeline
