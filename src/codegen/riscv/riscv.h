// 32-bit RISC-V with multiplication: the ESP32-C3, C6 and P4, the RP2350 and the larger CH32.
#pragma once

#include "codegen/kernel.h"

namespace firn::codegen::riscv {

std::vector<Target> targets();

}  // namespace firn::codegen::riscv
