// WAV files as a model's input.
#pragma once

#include "data/source.h"

namespace firn::data {

/// 16-bit PCM is this many times a value from -1 to 1.
inline constexpr float kPcmScale = 32768;

bool is_wav(std::string_view bytes);

/// One sample from each file; for a model with state, each file may hold several steps. They are from -1 to 1, or
/// 16-bit PCM for an input of plain int16.
Source sound_source(const Path& name, const std::vector<Path>& files, const Sink& sink);

}  // namespace firn::data
