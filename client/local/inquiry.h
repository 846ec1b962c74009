// One process's view of its GPUs, and the questions put to it. Behind libcapsd and capsctl.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/local/source.h"
#include "common/requirement/evaluate.h"

namespace capsd {

struct InquiryOptions {
  SourceOptions source;
  std::optional<std::string> runtime;   // Else CAPSD_GPU_RUNTIME, else chosen from the devices.
  bool whole_node = false;              // Every device, no masks.
  std::vector<std::string> gate_files;  // After those in CAPSD_GATES.
  std::optional<std::string> python;    // Answers package(...) and symbol(...).
};

// The caller's own gates: the files and directories in CAPSD_GATES, then `files`.
Result<std::vector<Gate>> LoadCallerGates(const std::vector<std::string>& files,
                                          const Environment& environment);

// The runtime that `name`, or else CAPSD_GPU_RUNTIME, asks for, if either does.
Result<std::optional<Vendor>> ChosenRuntime(const std::optional<std::string>& name,
                                            const Environment& environment);

struct SourcedAnswer {
  Answer answer;
  const Source* source = nullptr;  // The inquiry's own, or the probe that settled the verdict.
};

// Holds no lock: safe to use from many threads, and after fork.
class Inquiry {
 public:
  // `previous`, opened with the same options, lends its one-shot probes if they still hold.
  static Result<std::unique_ptr<Inquiry>> Open(InquiryOptions options, Environment environment,
                                               const Inquiry* previous = nullptr);
  ~Inquiry();

  const InquiryOptions& options() const { return options_; }
  const Source& source() const { return source_; }
  const Environment& environment() const { return environment_; }
  const View& view() const { return view_; }

  // As view() and source(), unless the devices hang on the job's own runtime and a one-shot probe
  // may settle that: then that probe's.
  struct Listing {
    const View& view;
    const Source& source;
  };
  Listing List() const;

  // The built-in catalog with this node's additions.
  Result<std::shared_ptr<const Catalog>> LoadCatalog() const;
  // Built-in, the node's and the caller's gates, all checked.
  Result<std::shared_ptr<const GateSet>> LoadGates() const;

  Result<Requirement> Compile(std::string_view text) const;

  // Looks up the job facts that the verdict needs, once each, and settles a verdict that hangs on
  // the job's own runtime with a one-shot probe, once. Facts that only the caller can supply
  // remain in the answer's wanted_facts.
  SourcedAnswer Check(const Requirement& requirement, Scope scope) const;

  // Check's verdict alone. Once its facts are known: no allocation and no system call.
  Truth Test(const Requirement& requirement, Scope scope) const;

  void Supply(JobFact fact) const { facts_.Add(std::move(fact)); }

 private:
  struct Settled;

  Inquiry() = default;
  Status Initialize(const Inquiry* previous);
  View MakeView(const Source& source) const;
  void FindFacts(const Requirement& requirement, const View& view, Scope scope) const;
  const Settled& Settle() const;
  // Does all the looking that a verdict needs. Null unless that included the job's own probe.
  const Settled* Prepare(const Requirement& requirement, Scope scope) const;

  InquiryOptions options_;
  Environment environment_;
  std::optional<Vendor> runtime_;
  Source source_;
  View view_;
  std::vector<Gate> caller_gates_;
  std::shared_ptr<const GateSet> gates_;  // Loaded at once only if the caller has gates.
  std::shared_ptr<const Catalog> override_catalog_;
  bool may_settle_ = false;
  std::optional<Source> earlier_probe_;
  mutable JobFacts facts_;
  mutable std::atomic<Settled*> settled_ = nullptr;
};

}  // namespace capsd
