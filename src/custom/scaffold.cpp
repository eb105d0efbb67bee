#include "custom/scaffold.h"

#include "custom/c_code.h"
#include "custom/names.h"
#include "support/text.h"

namespace firn::custom {

std::vector<OutputFile> scaffold(const std::string& name, const Path& folder) {
  check_new_name(name);
  const std::string stem = identifier(name);
  const auto filled = [&](std::string_view file) { return fill_template(file, {{"NAME", name}, {"STEM", stem}}); };
  std::vector<OutputFile> files = {{folder / (stem + ".toml"), filled("definition.toml.in")},
                                   {folder / (stem + ".c"), filled("kernel.c.in")},
                                   {folder / (stem + "_test.c"), filled("kernel_test.c.in")}};
  for (const OutputFile& file : files) {
    if (std::error_code ignored; std::filesystem::exists(file.path, ignored)) {
      throw error("file-exists", "this file exists already, and may hold your work")
          .in(file.path.string())
          .help("choose another name or folder");
    }
  }
  files.push_back({folder / "firn_op.h", filled("firn_op.h")});
  return files;
}

}  // namespace firn::custom
