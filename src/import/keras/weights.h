// Finds each layer's weights in a file.
#pragma once

#include "import/keras/model.h"
#include "import/keras/saved_file.h"

namespace firn::keras {

/// Fills in Layer::weights, or Layer::weight_problem, throughout `model`. Shapes are checked where they are used.
void attach_weights(Layer& model, const SavedFile& file);

}  // namespace firn::keras
