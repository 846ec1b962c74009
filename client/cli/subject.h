// The node that a command is about, from whichever source its flags name.
#pragma once

#include <memory>
#include <string>

#include "client/cli/command.h"
#include "client/cli/origin.h"
#include "client/grpc/remote.h"
#include "client/local/inquiry.h"

namespace capsd::cli {

// An error if the source flags contradict each other.
Status CheckSourceFlags(const Arguments& arguments);

InquiryOptions LocalOptions(const Arguments& arguments);

// With an empty `address`, this node's daemon.
Result<std::unique_ptr<Remote>> OpenRemote(const Call& call, std::string address);

// Only a daemon on a Unix socket shares this process's devices and masks.
inline bool IsOnThisNode(std::string_view address) { return address.starts_with("unix:"); }

// The Python that --python names, which must exist; else `fallback`.
Result<std::optional<std::string>> ChosenPython(const Call& call,
                                                std::optional<std::string> fallback);

struct Subject {
  Origin origin;
  View view;
  std::shared_ptr<const Catalog> catalog;
  std::shared_ptr<const GateSet> gates;  // Built in, the node's and the caller's.

  const Snapshot& snapshot() const { return *view.snapshot; }
  Vocabulary vocabulary() const;
};

enum class Reach : uint8_t {
  kJob,        // This process's devices, unless --node is given or the node is another one.
  kWholeNode,  // Every device.
  kNames  // As kWholeNode, but never worth a probe: with no daemon, the catalog and gates alone.
};

Result<Subject> OpenSubject(const Call& call, Reach reach);

}  // namespace capsd::cli
