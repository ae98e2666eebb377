#include "allocations.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local std::int64_t allocation_count = 0;

}  // namespace

std::int64_t brownout::allocations() { return allocation_count; }

void* operator new(std::size_t size) {
  ++allocation_count;
  if (void* memory = std::malloc(size == 0 ? 1 : size)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
