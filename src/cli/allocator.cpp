// The program's operator new, which keeps it under the memory ceiling.
#include <algorithm>
#include <cstdlib>

#include "host/ceilings.h"
#include "support/ceilings.h"

void* operator new(size_t bytes) {
  firn::require_memory(bytes);
  void* block = std::malloc(std::max<size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  firn::count_memory(firn::host::footprint(block));
  return block;
}

void operator delete(void* block) noexcept {
  if (block == nullptr) return;
  firn::count_memory(-firn::host::footprint(block));
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

// The sanitizers have their own of these, which would not call the ones above.
void* operator new[](size_t bytes) { return operator new(bytes); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t /*bytes*/) noexcept { operator delete(block); }

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  try {
    return operator new(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}
void* operator new[](size_t bytes, const std::nothrow_t& tag) noexcept { return operator new(bytes, tag); }
