// Recognises a model by its content, and says what a file is when it is no model.
#pragma once

#include <string_view>

#include "support/file.h"

namespace firn::pipeline {

enum class Format { onnx, tflite, tensorflow, keras, pytorch };

std::string_view to_string(Format format);

/// The format of a file, folder or checkpoint prefix. Throws a Diagnostic if there is no model at `path`.
Format detect_format(const Path& path);

/// The format of a file with these bytes.
Format format_of_bytes(std::string_view bytes);

}  // namespace firn::pipeline
