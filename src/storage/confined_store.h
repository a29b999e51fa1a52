#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/file_slice.h"
#include "storage/object_store.h"

// A table's metadata can name any file. Where others write that metadata, as a server's clients do, the files of a
// table count only inside its location.
namespace lakelet {

// The same store, which is_confined() from now on. By itself it still reaches every path.
std::shared_ptr<ObjectStore> as_confined(std::shared_ptr<ObjectStore> store);
bool is_confined(const ObjectStore& store);

// A confined store that refuses to read or write outside `folder`, and leaves what lies there out of a removal. Any
// other store is given back as it is.
std::shared_ptr<ObjectStore> confined_to(std::shared_ptr<ObjectStore> store, std::function<std::string()> folder);
// Without the limits of confined_to().
ObjectStore& unconfined(ObjectStore& store);

void refuse_outside(const std::string& folder, const std::string& path);
void refuse_outside(const std::string& folder, const FileSlice& file);

}  // namespace lakelet
