// capsd_open and its options.
#include <unistd.h>

#include "client/capi/boundary.h"
#include "client/capi/types.h"
#include "common/base/text.h"

namespace capsd::capi {
namespace {

Status Apply(std::string_view option, InquiryOptions& options) {
  const size_t equals = option.find('=');
  if (equals == option.npos) return Error{Cat("option ", Quoted(option), " is not name=value")};
  const std::string name = Lower(option.substr(0, equals));
  const std::string_view value = option.substr(equals + 1);
  if (value.empty()) return Error{Cat("option ", Quoted(name), " has an empty value")};

  if (name == "snapshot") {
    options.source.snapshot_file = value;
  } else if (name == "assume") {
    options.source.assume = value;
  } else if (name == "root") {
    options.source.root = value;
  } else if (name == "runtime") {
    options.runtime = value;
    if (auto runtime = ChosenRuntime(options.runtime, {}); !runtime) return runtime.error();
  } else if (name == "python") {
    options.python = value;
  } else if (name == "gates") {
    options.gate_files.emplace_back(value);
  } else if (name == "hip_dir") {
    options.source.hip_directories.emplace_back(value);
  } else if (name == "probe" || name == "fallback" || name == "node") {
    const Result<bool> on = ParseSwitch(name, value);
    if (!on) return on.error();
    if (name == "probe") options.source.probe = *on;
    if (name == "fallback") options.source.fallback = *on;
    if (name == "node") options.whole_node = *on;
  } else {
    return Error{Cat("there is no option ", Quoted(name),
                     DidYouMean(name, {"snapshot", "assume", "probe", "root", "fallback", "runtime",
                                       "node", "python", "gates", "hip_dir"}))};
  }
  return {};
}

Result<InquiryOptions> ParseOptions(const char* const* list) {
  InquiryOptions options;
  for (; list != nullptr && *list != nullptr; ++list) {
    if (Status status = Apply(*list, options); !status) return status.error();
  }
  const SourceOptions& source = options.source;
  if (source.snapshot_file.has_value() + source.assume.has_value() + source.probe > 1) {
    return Error{"snapshot, assume and probe are each a source; give one"};
  }
  if (source.root && !source.probe) return Error{"option root goes only with probe"};
  return options;
}

capsd_view* OpenView(InquiryOptions options, const char* const* environment,
                     const Inquiry* previous, capsd_error** error) {
  auto inquiry =
      Inquiry::Open(std::move(options),
                    Environment::From(environment == nullptr ? environ : environment), previous);
  if (!inquiry) return Fail(error, CAPSD_ERROR_SOURCE, inquiry.error().message);
  return New<capsd_view>(std::move(*inquiry));
}

}  // namespace

extern "C" CAPSD_API const char* capsd_version() { return CAPSD_VERSION; }

extern "C" CAPSD_API capsd_view* capsd_open(const char* const* options,
                                            const char* const* environment, capsd_error** error) {
  return Guarded(error, [&]() -> capsd_view* {
    Result<InquiryOptions> parsed = ParseOptions(options);
    if (!parsed) return Fail(error, CAPSD_ERROR_ARGUMENT, parsed.error().message);
    return OpenView(std::move(*parsed), environment, nullptr, error);
  });
}

extern "C" CAPSD_API capsd_view* capsd_reopen(const capsd_view* view,
                                              const char* const* environment, capsd_error** error) {
  return Guarded(error, [&]() -> capsd_view* {
    if (view == nullptr) return FailOnNull(error, "view");
    return OpenView(view->inquiry->options(), environment, view->inquiry.get(), error);
  });
}

}  // namespace capsd::capi
