// How DuckDB frees memory under the thread sanitizer.
#include <link.h>

#include <cstdint>
#include <cstdlib>
#include <duckdb/common/allocator.hpp>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming): the sanitizer defines them
extern "C" void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace {

struct Addresses {
  uintptr_t start = 0;
  uintptr_t size = 0;
};

Addresses find_duckdb_code() {
  Addresses code;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        if (!std::string_view(library->dlpi_name).ends_with("/libduckdb.so")) return 0;
        for (const auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part) {
          if (part->p_type == PT_LOAD && (part->p_flags & PF_X) != 0)
            *static_cast<Addresses*>(found) = {library->dlpi_addr + part->p_vaddr, part->p_memsz};
        }
        return 1;
      },
      &code);
  return code;
}

const Addresses kDuckDbCode = find_duckdb_code();

// The sanitizer takes a free for a write. It cannot see the reference counts that put DuckDB's after every other use.
void free_for_duckdb(void* memory) {
  AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  std::free(memory);
  AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

void free_for(const void* caller, void* memory) {
  const bool is_duckdb = reinterpret_cast<uintptr_t>(caller) - kDuckDbCode.start < kDuckDbCode.size;
  is_duckdb ? free_for_duckdb(memory) : std::free(memory);
}

}  // namespace

void operator delete(void* memory) noexcept { free_for(__builtin_return_address(0), memory); }
void operator delete[](void* memory) noexcept { free_for(__builtin_return_address(0), memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { free_for(__builtin_return_address(0), memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { free_for(__builtin_return_address(0), memory); }

// All three are replaced, since another build of libduckdb may take its memory from a jemalloc of its own.
namespace duckdb {

data_ptr_t Allocator::DefaultAllocate(PrivateAllocatorData* /*allocator*/, idx_t size) {
  return static_cast<data_ptr_t>(std::malloc(size));
}

data_ptr_t Allocator::DefaultReallocate(PrivateAllocatorData* /*allocator*/, data_ptr_t memory, idx_t /*old_size*/,
                                        idx_t size) {
  return static_cast<data_ptr_t>(std::realloc(memory, size));
}

void Allocator::DefaultFree(PrivateAllocatorData* /*allocator*/, data_ptr_t memory, idx_t /*size*/) {
  free_for_duckdb(memory);
}

}  // namespace duckdb
