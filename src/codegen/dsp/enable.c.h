/* Lets the portable kernels use the DSP instructions where one replaces several. It comes before all of them. */
#pragma once

#define FIRN_USE_DSP 1
