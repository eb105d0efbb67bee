// Mel filter banks and cepstra, as TensorFlow, TensorFlow Lite and Keras define them.
#pragma once

#include "ir/builder.h"

namespace firn::ops {

struct MelBands {
  int64_t count = 40;
  double sample_rate = 16000;
  double lowest_hertz = 20;
  double highest_hertz = 4000;
};

/// [bands, bins]: triangles that are evenly spaced on HTK's mel scale, and leave out the bins below `first_bin`.
Value mel_bank(Builder& b, const MelBands& bands, int64_t bins, int64_t first_bin = 1);

/// TensorFlow's AudioSpectrogram: [samples, channels] -> [channels, frames, bins].
Value audio_spectrogram(Builder& b, Value samples, int64_t size, int64_t hop, bool squared);
/// TensorFlow's Mfcc: [..., bins] of squared magnitudes -> [..., coefficients].
Value mfcc(Builder& b, Value power, const MelBands& bands, int64_t coefficients);

}  // namespace firn::ops
