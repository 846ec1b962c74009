// Signs of the libraries that the vendors' probes load, and of those that the host's probe lists.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/inventory/probe_run.h"
#include "server/inventory/signs.h"

namespace capsd {

// LibraryDirectories, worked out again only when the loader's configuration has changed.
class LoaderPath {
 public:
  // Returns whether it was worked out again.
  bool Update(const SignReader& reader, const Environment& environment);
  const std::vector<std::string>& directories() const { return directories_; }

 private:
  std::string stamp_;
  std::vector<std::string> directories_;
};

// The runtimes. They come through the real loader, whatever the root.
class RuntimeSigns {
 public:
  // Call it once for each check, before Add.
  void Update(const ProbeOptions& options);
  void Add(Vendor vendor, SignMap& signs) const;

 private:
  SignReader reader_{Root()};
  LoaderPath loader_;
  std::vector<std::string> cached_names_;  // The runtimes that /etc/ld.so.cache lists.
  std::vector<std::string> directories_;   // Those that exist, each under one name.
};

// What `node_library` reports, below the root.
class LibrarySigns {
 public:
  explicit LibrarySigns(Root root) : reader_(std::move(root)) {}

  Signs Read(const Environment& environment);

 private:
  struct Listing {
    std::string directory_stamp;
    std::vector<std::string> names;
  };
  const std::vector<std::string>& LibrariesIn(const std::string& directory);

  SignReader reader_;
  LoaderPath loader_;
  std::map<std::string, Listing> listings_;
};

}  // namespace capsd
