#include <map>
#include <set>

#include "custom/names.h"
#include "registrations/check.h"
#include "support/text.h"

namespace firn::registrations {

void check_model_names(const tflite::Model& model, std::string_view prefix, Diagnostics& diagnostics) {
  std::map<std::string, const tflite::Operator*> first_by_lower_case;
  std::set<std::pair<std::string, int32_t>> seen;
  for (const tflite::Subgraph& subgraph : model.subgraphs) {
    for (const tflite::Operator& op : subgraph.operators) {
      const std::string& name = op.custom_name;
      if (op.code != tflite::Builtin::CUSTOM || tflite::find_custom_kernel(name) != nullptr) continue;
      if (!seen.emplace(name, op.version).second) continue;
      const tflite::Operator& first = *first_by_lower_case.emplace(to_lower(name), &op).first->second;
      if (first.custom_name != name) {
        diagnostics.add(error("name-conflict", "the custom operators \"{}\" and \"{}\" differ only in case",
                              first.custom_name, name)
                            .at(op.origin)
                            .help("spell them alike, or give them clearly different names"));
      } else if (first.version != op.version) {
        diagnostics.add(
            error("name-conflict", "the model uses \"{}\" in two versions, {} and {}", name, first.version, op.version)
                .at(op.origin)
                .help("TFLM looks an operator up by name alone; give each version a name of its own"));
      } else if (!name.starts_with(prefix)) {
        diagnostics.add(custom::outside_prefix(name, prefix).at(op.origin));
      } else if (const std::optional<std::string> owner = custom::reserved_by(name)) {
        diagnostics.add(warning("name-conflict", "the custom operator \"{}\" is named like {}", name, *owner)
                            .at(op.origin)
                            .help("give it a prefix of your own; --ops refuses a definition of this name"));
      }
    }
  }
}

}  // namespace firn::registrations
