// An SDK that firn packages its C for, as data. To add one, give it a row in sdks() and a folder in templates/.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "codegen/target.h"

namespace firn::package {

struct Sdk {
  std::string_view name;  // as given to --package; also of its folders, in templates/ and in the output
  /// Of the targets' boards, if the SDK's chips do not have all architectures. Plain C suits any.
  std::string_view only_toolchain;
  std::string_view chips;                 // for the error about the above
  size_t longest_name = 0;                // of a model; 0 for no limit
  std::vector<std::string_view> headers;  // that its sources include without a folder, in lower case
  std::string_view archive;               // the name of a zip file of the package, if its tools install one
  bool archive_has_folder = false;        // else the files are at its top
};

std::span<const Sdk> sdks();

/// The SDK called `name`, or null.
const Sdk* find_sdk(std::string_view name);

/// Each throws a Diagnostic that says what would fit the SDK.
void check_target(const Sdk& sdk, const codegen::Target& target);
void check_name(const Sdk& sdk, std::string_view model);

}  // namespace firn::package
