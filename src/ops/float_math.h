// Float functions that give the same bits on every host, so that tables and calibration do too.
//
// C libraries differ in the last bit of their results. In double, that bit all but never reaches the float.
#pragma once

#include <cmath>

namespace firn::ops::float_math {

inline float exp(double x) { return static_cast<float>(std::exp(x)); }
inline float expm1(double x) { return static_cast<float>(std::expm1(x)); }
inline float log(double x) { return static_cast<float>(std::log(x)); }
inline float log1p(double x) { return static_cast<float>(std::log1p(x)); }
inline float pow(double x, double y) { return static_cast<float>(std::pow(x, y)); }
inline float sin(double x) { return static_cast<float>(std::sin(x)); }
inline float cos(double x) { return static_cast<float>(std::cos(x)); }
inline float tan(double x) { return static_cast<float>(std::tan(x)); }
inline float asin(double x) { return static_cast<float>(std::asin(x)); }
inline float acos(double x) { return static_cast<float>(std::acos(x)); }
inline float atan(double x) { return static_cast<float>(std::atan(x)); }
inline float atan2(double y, double x) { return static_cast<float>(std::atan2(y, x)); }
inline float tanh(double x) { return static_cast<float>(std::tanh(x)); }
inline float erf(double x) { return static_cast<float>(std::erf(x)); }
inline float erfc(double x) { return static_cast<float>(std::erfc(x)); }

}  // namespace firn::ops::float_math
