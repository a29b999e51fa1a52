#include "storage/module.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <system_error>

#include "model/error.h"

namespace lakelet {
namespace {

namespace fs = std::filesystem;

fs::path own_folder() {
  Dl_info info{};
  void* map = nullptr;
  ::dladdr1(reinterpret_cast<void*>(&own_folder), &info, &map, RTLD_DL_LINKMAP);
  const char* library = map == nullptr ? "" : static_cast<const link_map*>(map)->l_name;
  std::error_code ignored;
  return (*library == '\0' ? fs::read_symlink("/proc/self/exe", ignored) : fs::path(library)).parent_path();
}

}  // namespace

// It is never unloaded, because a library's threads may run until the process ends.
void* find_in_module(std::string_view module, const char* symbol, std::string_view purpose) {
  const std::string name = format_text("liblakelet_{}.so", module);
  const fs::path folder = own_folder();
  std::error_code ignored;
  fs::path path = folder / name;
  if (!fs::exists(path, ignored)) path = folder / "lib" / name;
  if (!fs::exists(path, ignored)) path = folder.parent_path() / "lib" / name;
  void* library = path.is_absolute() ? ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL) : nullptr;
  void* entry_point = library == nullptr ? nullptr : ::dlsym(library, symbol);
  if (entry_point == nullptr) {
    const char* cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread
    fail(ErrorKind::kUnsupported, "Cannot load {} support ({}). Keep {} beside the program, or in ../lib.", purpose,
         cause == nullptr ? "the program's folder is not known" : cause, name);
  }
  return entry_point;
}

}  // namespace lakelet
